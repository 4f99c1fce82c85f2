"""The rows of `long_term_memory`, kept in step with their documents in the search index."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from pydantic_core import from_json

from agent_memory import Index, Text, Transaction, clock
from agent_memory.sql import for_rows, marks

from ..namespaces import namespace_of
from .index_text import searchable

T = TypeVar("T")

Address = tuple[str, str]
"""An item's path and key."""

NOT_INDEXED = "[]"
LIVE = "(expires_at IS NULL OR expires_at > ?)"
COLUMNS = (
    "namespace, key, user_id, index_fields, ttl, created_at, updated_at, used_at, expires_at, value"
)

_WANTED = """(VALUES {}) AS wanted CROSS JOIN long_term_memory
    WHERE namespace = wanted.column1 AND key = wanted.column2"""
_FETCH = f"SELECT {COLUMNS} FROM {_WANTED}"
_DELETE = "DELETE FROM long_term_memory WHERE namespace = ? AND key = ?"
_ON_CONFLICT = """ON CONFLICT (namespace, key) DO UPDATE SET
    user_id = COALESCE(excluded.user_id, long_term_memory.user_id),
    created_at = CASE WHEN long_term_memory.expires_at <= excluded.updated_at
        THEN excluded.created_at ELSE long_term_memory.created_at END,
    index_fields = excluded.index_fields, ttl = excluded.ttl, value = excluded.value,
    updated_at = excluded.updated_at, used_at = excluded.used_at,
    expires_at = excluded.expires_at"""
# Few values are bound, and never a None: on both engines, binding is much of a put's cost.
_PUT = f"""INSERT INTO long_term_memory ({COLUMNS})
    SELECT column1, column2, NULLIF(column3, ''), NULLIF(column4, ''), NULLIF(column5, 0),
    column6, column6, column6, column6 + NULLIF(column5, 0), column7
    FROM (VALUES {{}}) AS given WHERE 1 = 1 {_ON_CONFLICT}"""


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

    def as_item(self, kind: Callable[..., T]) -> T:
        created = clock.moment(self.created_at)
        updated = created if self.updated_at == self.created_at else clock.moment(self.updated_at)
        return kind(
            namespace=namespace_of(self.path),
            key=self.key,
            value=from_json(self.value),
            created_at=created,
            updated_at=updated,
        )


@dataclass(slots=True)
class Put:
    """An item that is ready to be written, but for its times."""

    path: str
    key: str
    user_id: str | None
    index_fields: str | None
    ttl: int | None
    value: str
    words: str | None
    """What is picked for the index, or `None` for the whole value."""
    text: Text | None = None
    """If it stays `None`, the index asks `texts_of` when it is searched."""

    def row(self, now: int) -> Row:
        expires_at = None if self.ttl is None else now + self.ttl
        return Row(
            *(self.path, self.key, self.user_id, self.index_fields, self.ttl),
            *(now, now, now, expires_at, self.value),
        )


def fetch(tx: Transaction, addresses: Iterable[Address], now: int) -> dict[Address, Row]:
    """Those of the items that exist and have not expired."""
    rows = map(Row._make, for_rows(tx, _FETCH, "(?, ?)", addresses))
    return {row[:2]: row for row in rows if row.is_live(now)}


def put(tx: Transaction, index: Index, puts: Sequence[Put], now: int) -> None:
    """Write items at `now`, `now + 1` and so on. None loses its user.

    One that replaces a live item keeps its `created_at`.
    """
    latest = {(put.path, put.key): (time, put) for time, put in enumerate(puts, now)}
    # In one order, so that two writes cannot each wait for a row of the other's.
    rows = [
        (*address, put.user_id or "", put.index_fields or "", put.ttl or 0, time, put.value)
        for address, (time, put) in sorted(latest.items())
    ]
    for_rows(tx, _PUT, "(?, ?, ?, ?, ?, ?, ?)", rows)
    _index(tx, index, [put for _, put in latest.values()])


def replace(tx: Transaction, index: Index, given: Sequence[tuple[Row, Put]]) -> None:
    """Write items just as they are given, keeping nothing of those that were there."""
    latest = [pair for _, pair in sorted({row[:2]: (row, put) for row, put in given}.items())]
    tx.executemany(_DELETE, [row[:2] for row, _ in latest])
    sql = f"INSERT INTO long_term_memory ({COLUMNS}) VALUES {{}} {_ON_CONFLICT}"
    for_rows(tx, sql, f"({marks(Row._fields)})", [row for row, _ in latest])
    _index(tx, index, [put for _, put in latest])


def _index(tx: Transaction, index: Index, puts: Sequence[Put]) -> None:
    # With no text in it, a document needs no user: it goes with its item.
    index.put_many(
        tx,
        [
            (put.path, put.key, put.text, None if put.text is None else put.user_id, None)
            for put in puts
            if put.index_fields != NOT_INDEXED
        ],
    )
    if left_out := [(put.path, put.key) for put in puts if put.index_fields == NOT_INDEXED]:
        index.delete_many(tx, left_out)


def texts_of(tx: Transaction, addresses: Sequence[Address]) -> list[str]:
    """The searchable text of whole values."""
    rows = for_rows(tx, f"SELECT namespace, key, value FROM {_WANTED}", "(?, ?)", addresses)
    found = {(path, key): searchable(value) for path, key, value in rows}
    return [found.get(address, "") for address in addresses]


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
