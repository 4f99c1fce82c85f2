"""The tables of LangGraph's own store, in a file that it shared with the stock saver."""

from agent_memory import Database, Transaction

from ..namespaces import Owners


def present(tx: Transaction, db: Database) -> list[str]:
    """Its tables that hold items, children first."""
    tables = set(db.tables(tx))
    if not {"store", "store_migrations"} <= tables:
        return []
    return [table for table in ("store_vectors", "store") if table in tables]


def erase(tx: Transaction, db: Database, owners: Owners, user_id: str) -> int:
    """Nothing here reads those items, but an erasure that left them would not be one."""
    count = 0
    for table in present(tx, db):
        theirs = [
            (prefix, key)
            for prefix, key in tx.execute(f"SELECT DISTINCT prefix, key FROM {table}")
            if owners.of(tuple(prefix.split(".")), key) == user_id
        ]
        tx.executemany(f"DELETE FROM {table} WHERE prefix = ? AND key = ?", theirs)
        count = len(theirs)
    return count
