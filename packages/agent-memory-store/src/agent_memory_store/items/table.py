"""The rows of `long_term_memory`, kept in step with their documents in the search index."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agent_memory import Index, Text, Transaction
from agent_memory.sql import for_rows, marks

from .index_text import searchable

Address = tuple[str, str]
"""An item's path and key."""

NOT_INDEXED = "[]"
LIVE = "(expires_at IS NULL OR expires_at > ?)"
COLUMNS = (
    "namespace, key, user_id, index_fields, ttl, created_at, updated_at, used_at, expires_at, value"
)

_WANTED = """(VALUES {}) AS wanted CROSS JOIN long_term_memory
    WHERE namespace = wanted.column1 AND key = wanted.column2"""
_DELETE = "DELETE FROM long_term_memory WHERE namespace = ? AND key = ?"
_ON_CONFLICT = """ON CONFLICT (namespace, key) DO UPDATE SET
    user_id = COALESCE(excluded.user_id, long_term_memory.user_id),
    created_at = CASE WHEN long_term_memory.expires_at <= excluded.updated_at
        THEN excluded.created_at ELSE long_term_memory.created_at END,
    index_fields = excluded.index_fields, ttl = excluded.ttl, value = excluded.value,
    updated_at = excluded.updated_at, used_at = excluded.used_at,
    expires_at = excluded.expires_at"""


class Row(NamedTuple):
    path: str
    key: str
    user_id: str | None
    index_fields: str | None
    """A JSON list of paths, or `None` for the whole value."""
    ttl: int | None
    created_at: int
    updated_at: int
    used_at: int
    expires_at: int | None
    value: str

    def is_live(self, now: int) -> bool:
        return self.expires_at is None or self.expires_at > now


def fetch(tx: Transaction, addresses: Iterable[Address], now: int) -> dict[Address, Row]:
    """Those of the items that exist and have not expired."""
    rows = for_rows(tx, f"SELECT {COLUMNS} FROM {_WANTED}", "(?, ?)", addresses)
    return {row[:2]: row for row in map(Row._make, rows) if row.is_live(now)}


def put(tx: Transaction, index: Index, rows: Sequence[Row], texts: Sequence[Text | None]) -> None:
    """Write items. One that replaces a live item keeps its `created_at`. None loses its user.

    For an item with no text, the index will ask `texts_of`.
    """
    by_address = {row[:2]: (row, text) for row, text in zip(rows, texts, strict=True)}
    # In one order, so that two writes cannot each wait for a row of the other's.
    latest = [by_address[address] for address in sorted(by_address)]
    for_rows(
        tx,
        f"INSERT INTO long_term_memory ({COLUMNS}) VALUES {{}} {_ON_CONFLICT}",
        f"({marks(Row._fields)})",
        [row for row, _ in latest],
    )
    documents, unindexed = [], []
    for row, text in latest:
        if row.index_fields == NOT_INDEXED:
            unindexed.append(row[:2])
        else:
            # With no text, a document needs no user: it goes with its item.
            documents.append((row.path, row.key, text, None if text is None else row.user_id, None))
    if documents:
        index.put_many(tx, documents)
    index.delete_many(tx, unindexed)


def texts_of(tx: Transaction, addresses: Sequence[Address]) -> list[str]:
    """The searchable text of whole values."""
    rows = for_rows(tx, f"SELECT namespace, key, value FROM {_WANTED}", "(?, ?)", addresses)
    found = {(path, key): searchable(value) for path, key, value in rows}
    return [found.get(address, "") for address in addresses]


def replace(
    tx: Transaction, index: Index, rows: Sequence[Row], texts: Sequence[Text | None]
) -> None:
    """Write items just as they are given, keeping nothing of those that were there."""
    tx.executemany(_DELETE, [row[:2] for row in rows])
    put(tx, index, rows, texts)


def delete(tx: Transaction, index: Index, addresses: Sequence[Address]) -> int:
    if addresses:
        tx.executemany(_DELETE, addresses)
        index.delete_many(tx, addresses)
    return len(addresses)


def count(tx: Transaction, now: int) -> int:
    total: int = tx.execute(
        "SELECT (SELECT COUNT(*) FROM long_term_memory)"
        " - (SELECT COUNT(*) FROM long_term_memory WHERE expires_at <= ?)",
        (now,),
    ).fetchone()[0]
    return total
