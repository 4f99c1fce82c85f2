"""Building SQL that both engines accept, for many values at once."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, TypeVar

from .engine import Transaction

__all__ = ["chunks", "columns", "count_rows", "for_rows", "marks", "quoted"]

T = TypeVar("T")

_VALUES = 500
_ROWS = 64


def chunks(
    items: Iterable[T], size: int = _VALUES, *, first: int | None = None
) -> Iterator[list[T]]:
    """Lists of at most `size` items, by default few enough for one `IN (...)`.

    With `first`, they grow from that size, for a caller that will probably stop after one.
    """
    rest, wanted = iter(items), size if first is None else first
    while chunk := list(itertools.islice(rest, wanted := min(wanted, size))):
        yield chunk
        wanted *= 4


def marks(values: Sized) -> str:
    """A placeholder for each value."""
    return ", ".join("?" * len(values))


def for_rows(
    tx: Transaction, sql: str, row: str, rows: Iterable[Sequence[Any]], before: Sequence[Any] = ()
) -> list[Any]:
    """Run `sql` with its `{}` as a list of `row`, a few rows at a time, and gather the results.

    `before` are the values of the placeholders in front of the `{}`.

    `executemany` gives up the GIL after every row, and then waits for it while a loop is busy.
    """
    results, rest = [], iter(rows)
    while some := list(itertools.islice(rest, _ROWS)):
        cursor = tx.execute(_with_rows(sql, row, len(some)), [*itertools.chain(before, *some)])
        if sql.startswith("SELECT"):
            results += cursor.fetchall()
    return results


@functools.lru_cache(512)
def _with_rows(sql: str, row: str, count: int) -> str:
    return sql.format(", ".join([row] * count))


def quoted(identifier: str) -> str:
    """The name of a table or a column, safe to put in a statement."""
    return '"' + identifier.replace('"', '""') + '"'


def columns(tx: Transaction, table: str) -> list[str]:
    """The names of a table's columns."""
    found = tx.execute(f"SELECT * FROM {quoted(table)} LIMIT 0").description
    return [column[0] for column in found]


def count_rows(tx: Transaction, table: str) -> int:
    """How many rows a table has."""
    count: int = tx.execute(f"SELECT COUNT(*) FROM {quoted(table)}").fetchone()[0]
    return count
