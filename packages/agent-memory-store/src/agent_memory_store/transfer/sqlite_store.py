"""The tables of LangGraph's own store: in a file to import, or in the one that we now use."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from agent_memory import Database, InvalidInput, Transaction

from ..namespaces import Owners

T = TypeVar("T")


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


def is_sqlite(path: Path) -> bool:
    # Asks SQLite, since to open and close a file would drop this process's locks on it.
    with closing(_connect(path)) as connection:
        try:
            return bool(connection.execute("PRAGMA page_count").fetchone()[0])
        except sqlite3.DatabaseError as error:
            return error.sqlite_errorcode != sqlite3.SQLITE_NOTADB


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)


def read(path: Path, parse: Callable[[object], T]) -> Iterator[T]:
    from . import records  # It imports LangGraph, which the plugin's erasure does without.

    with closing(_connect(path)) as connection:
        connection.row_factory = sqlite3.Row
        try:
            for row in connection.execute("SELECT * FROM store"):
                with records.located(f"{path}, the item {row['key']!r} in {row['prefix']!r}"):
                    record = dict(row) | {"value": records.from_json(row["value"])}
                    record["namespace"] = record.pop("prefix")
                    ttl = record.pop("ttl_minutes", None)
                    if isinstance(ttl, int | float) and ttl > 0:
                        record["ttl"] = ttl
                    yield parse(record)
        except (sqlite3.DatabaseError, IndexError) as error:
            raise InvalidInput(
                f"Cannot read {path} as a file of LangGraph's SqliteStore: {error}."
            ) from None
