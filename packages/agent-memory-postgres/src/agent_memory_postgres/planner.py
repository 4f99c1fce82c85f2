"""Keeping the server's planner on the index that fits, at every size of a table.

A key begins with a user, a thread or a namespace, and so do the table's other indexes. A planner
that expects one row under that beginning takes any of them, and then reads all of a user's rows to
find one. It expects so of a table that was small when it last looked, and of a user that it has not
seen, and of every user where most have one row. So plans are made for a user with some fifty rows,
rows are made dear, and a table that has doubled is looked at again at once, not when autovacuum
comes by.
"""

from agent_memory.engine import Transaction

SETTINGS = {
    "plan_cache_mode": "force_generic_plan",
    "cpu_tuple_cost": "100",
    # These two begin at a cost that would now be reached by a few rows.
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    # In a write, a scan also counts as reading the whole table, and so clashes with all writers.
    "enable_seqscan": "off",
}

_LARGE = 4096
"""Pages from which a table grows slowly enough for autovacuum."""

# Our tables are picked first. Else the server would open every relation that it has, for its size.
_GROWN = f"""
    WITH ours AS MATERIALIZED (
        SELECT name, oid, relpages, relowner
        FROM memory_tables JOIN pg_class ON oid = to_regclass(quote_ident(name))
    )
    SELECT string_agg(quote_ident(name), ', ') FROM ours
    WHERE relpages < {_LARGE} AND pg_has_role(relowner, 'USAGE')
    AND pg_relation_size(oid) / CAST(current_setting('block_size') AS INT) > 2 * relpages"""

_ROWS_OF_ONE = 50

# A column after which two indexes, alike up to there, go separate ways.
_FORKS = """
    SELECT DISTINCT quote_ident(name), quote_ident(attname)
    FROM memory_tables
    JOIN pg_attribute ON attrelid = to_regclass(quote_ident(name)) AND attoptions IS NULL
    JOIN pg_index one ON one.indrelid = attrelid
    JOIN pg_index other ON other.indrelid = attrelid
    JOIN generate_series(0, one.indnatts - 1) AS place ON one.indkey[place] = attnum
    WHERE one.indkey[0:place] = other.indkey[0:place]
    AND one.indkey[place + 1] <> other.indkey[place + 1]
    AND pg_has_role((SELECT relowner FROM pg_class WHERE oid = attrelid), 'USAGE')"""

_FIRST_LOOK = 2_000
_LONGEST_GAP = 100_000


class Growth:
    """Counts the values that were written, to tell when tables may have doubled."""

    def __init__(self) -> None:
        self.values = 0
        self._next = _FIRST_LOOK

    def due(self, values: int) -> bool:
        self.values += values
        if self.values < self._next:
            return False
        self._next = self.values + min(self.values // 2, _LONGEST_GAP)
        return True


def assume_many_rows(tx: Transaction) -> None:
    """From the next ANALYZE on. A column whose options the operator has set is left alone."""
    for table, column in tx.execute(_FORKS).fetchall():
        tx.execute(f"ALTER TABLE {table} ALTER {column} SET (n_distinct = {-1 / _ROWS_OF_ONE})")


def analyze_grown(tx: Transaction) -> None:
    """It waits for nobody, and holds up no reader or writer. It sees the rows of `tx` too."""
    if names := tx.execute(_GROWN).fetchone()[0]:
        tx.execute(f"ANALYZE (SKIP_LOCKED) {names}")
        tx.execute("DISCARD PLANS")  # Even for a table that was skipped, its size now counts.
