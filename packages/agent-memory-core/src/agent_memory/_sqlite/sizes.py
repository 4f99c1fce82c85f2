"""The bytes that each table takes in the file, with its indexes."""

from ..engine import Transaction
from ..sql import columns, quoted

_ROW_OVERHEAD = 12


def table_sizes(tx: Transaction, tables: list[str]) -> dict[str, int]:
    if ("ENABLE_DBSTAT_VTAB",) not in tx.execute("PRAGMA compile_options").fetchall():
        return estimated_sizes(tx, tables)
    rows = tx.execute(
        "SELECT tbl_name, SUM(pgsize) FROM dbstat JOIN sqlite_master USING (name) GROUP BY tbl_name"
    )
    return dict(rows)


def estimated_sizes(tx: Transaction, tables: list[str]) -> dict[str, int]:
    """A page for each table and index, and the other pages shared out by the size of the values."""
    page, total, free = (
        int(tx.execute(f"PRAGMA {name}").fetchone()[0])  # SQLCipher gives the size as text.
        for name in ("page_size", "page_count", "freelist_count")
    )
    roots = dict(
        tx.execute("SELECT tbl_name, COUNT(*) FROM sqlite_master WHERE rootpage GROUP BY tbl_name")
    )
    held = {table: _value_bytes(tx, table) for table in tables if table in roots}
    share = (total - free - sum(roots.values())) * page / max(1, sum(held.values()))
    return {table: roots[table] * page + int(size * share) for table, size in held.items()}


def _value_bytes(tx: Transaction, table: str) -> float:
    indexed = tx.execute(
        "SELECT info.name FROM sqlite_master AS entry, pragma_index_info(entry.name) AS info"
        " WHERE entry.type = 'index' AND entry.tbl_name = ? AND info.name IS NOT NULL",
        (table,),
    )
    names = [*columns(tx, table), *(name for (name,) in indexed)]
    lengths = ", ".join(f"TOTAL(LENGTH(CAST({quoted(name)} AS BLOB)))" for name in names)
    row = tx.execute(f"SELECT COUNT(*) * {_ROW_OVERHEAD}, {lengths} FROM {quoted(table)}")
    return float(sum(row.fetchone()))
