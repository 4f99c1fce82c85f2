"""The rows of `long_term_memory`, kept in step with their documents in the search index."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from agent_memory import Index, Text, Transaction

T = TypeVar("T")

Address = tuple[str, str]
"""An item's path and key."""

NOT_INDEXED = "[]"
LIVE = "(expires_at IS NULL OR expires_at > ?)"
COLUMNS = (
    "namespace, key, user_id, index_fields, ttl, created_at, updated_at, used_at, expires_at, value"
)

_DELETE = "DELETE FROM long_term_memory WHERE namespace = ? AND key = ?"
_ON_CONFLICT = """ON CONFLICT (namespace, key) DO UPDATE SET
    user_id = COALESCE(excluded.user_id, long_term_memory.user_id),
    created_at = CASE WHEN long_term_memory.expires_at <= excluded.updated_at
        THEN excluded.created_at ELSE long_term_memory.created_at END,
    index_fields = excluded.index_fields, ttl = excluded.ttl, value = excluded.value,
    updated_at = excluded.updated_at, used_at = excluded.used_at,
    expires_at = excluded.expires_at"""
_ROWS_PER_STATEMENT = 64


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


def fetch(tx: Transaction, addresses: Iterable[Address], now: int) -> dict[Address, Row]:
    """Those of the items that exist and have not expired."""
    found = {}
    for path, keys in _by_path(addresses).items():
        for some in _chunks(keys, _ROWS_PER_STATEMENT):
            for row in tx.execute(
                f"SELECT {COLUMNS} FROM long_term_memory"
                f" WHERE namespace = ? AND key IN (?{', ?' * (len(some) - 1)}) AND {LIVE}",
                (path, *some, now),
            ).fetchall():
                found[path, row[1]] = Row._make(row)
    return found


def put(tx: Transaction, index: Index, rows: Sequence[Row], texts: Sequence[Text]) -> None:
    """Write items. One that replaces a live item keeps its `created_at`. None loses its user."""
    latest = {row[:2]: (row, text) for row, text in zip(rows, texts, strict=True)}.values()
    # Many rows in a statement: `executemany` would compete for the GIL again after each.
    for some in _chunks([row for row, _ in latest], _ROWS_PER_STATEMENT):
        values = ", ".join(["(?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"] * len(some))
        tx.execute(
            f"INSERT INTO long_term_memory ({COLUMNS}) VALUES {values} {_ON_CONFLICT}",
            list(itertools.chain.from_iterable(some)),
        )
    documents, unindexed = [], []
    for row, text in latest:
        if row.index_fields == NOT_INDEXED:
            unindexed.append(row[:2])
        else:
            documents.append((row.path, row.key, text, row.user_id, None))
    if documents:
        index.put_many(tx, documents)
    _unindex(tx, index, unindexed)


def replace(tx: Transaction, index: Index, rows: Sequence[Row], texts: Sequence[Text]) -> None:
    """Write items just as they are given, keeping nothing of those that were there."""
    tx.executemany(_DELETE, [row[:2] for row in rows])
    put(tx, index, rows, texts)


def delete(tx: Transaction, index: Index, addresses: Sequence[Address]) -> int:
    if addresses:
        tx.executemany(_DELETE, addresses)
        _unindex(tx, index, addresses)
    return len(addresses)


def count(tx: Transaction, now: int) -> int:
    total: int = tx.execute(
        "SELECT (SELECT COUNT(*) FROM long_term_memory)"
        " - (SELECT COUNT(*) FROM long_term_memory WHERE expires_at <= ?)",
        (now,),
    ).fetchone()[0]
    return total


def _unindex(tx: Transaction, index: Index, addresses: Iterable[Address]) -> None:
    for path, keys in _by_path(addresses).items():
        index.delete(tx, path, *keys)


def _by_path(addresses: Iterable[Address]) -> dict[str, list[str]]:
    keys = defaultdict(list)
    for path, key in addresses:
        keys[path].append(key)
    return keys


def _chunks(whole: list[T], size: int) -> Iterator[list[T]]:
    return (whole[start : start + size] for start in range(0, len(whole), size))
