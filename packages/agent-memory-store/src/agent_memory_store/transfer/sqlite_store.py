"""The tables of LangGraph's own store: in a file to import, or in the one that we now use."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from agent_memory import Database, InvalidInput, Transaction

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


def rows(db: Database, path: Path) -> Iterator[dict[str, Any]] | None:
    """The rows of the table `store` in that file, or `None` if it is no SQLite file."""
    if "://" not in db.location and path.samefile(db.location):
        return _own_rows(db)  # It may be encrypted.
    # Asks SQLite, since to open and close a file would drop this process's locks on it.
    with closing(_connect(path)) as connection:
        try:
            is_sqlite = connection.execute("PRAGMA page_count").fetchone()[0]
        except sqlite3.DatabaseError as error:
            is_sqlite = error.sqlite_errorcode != sqlite3.SQLITE_NOTADB
    return _rows(path) if is_sqlite else None


def record(row: dict[str, Any]) -> dict[str, Any]:
    """A row as a line of JSON Lines would give it, but with its value still as text."""
    found = {name: cell for name, cell in row.items() if name not in ("prefix", "ttl_minutes")}
    if isinstance(ttl := row.get("ttl_minutes"), int | float) and ttl > 0:
        found["ttl"] = ttl
    return found | {"namespace": row["prefix"]}


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)


def _rows(path: Path) -> Iterator[dict[str, Any]]:
    with closing(_connect(path)) as connection:
        connection.row_factory = sqlite3.Row
        try:
            connection.execute("SELECT prefix, key, value FROM store LIMIT 0")
            yield from map(dict, connection.execute("SELECT * FROM store"))
        except sqlite3.DatabaseError as error:
            raise _unreadable(path, error) from None


def _own_rows(db: Database) -> Iterator[dict[str, Any]]:
    def page(tx: Transaction) -> list[dict[str, Any]]:
        if not present(tx, db):
            raise _unreadable(db.location, "no such table: store")
        found = tx.execute(
            "SELECT rowid, * FROM store WHERE rowid > ? ORDER BY rowid LIMIT 500", (last,)
        )
        names = [column[0] for column in found.description]
        return [dict(zip(names, row, strict=True)) for row in found]

    last = -1
    while some := db.read(page):
        for row in some:
            last = row.pop("rowid")
            yield row


def _unreadable(path: object, cause: object) -> InvalidInput:
    return InvalidInput(f"Cannot read {path} as a file of LangGraph's SqliteStore: {cause}.")
