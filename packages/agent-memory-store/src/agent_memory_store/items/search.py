"""Searching for items, and listing namespaces."""

import itertools
from collections.abc import Iterator, Sequence

from langgraph.store.base import MatchCondition

from agent_memory import Index, Text, Transaction

from ..namespaces import Namespace, namespace_of, past, path_of
from . import table as items
from .table import COLUMNS, LIVE, Row

Hit = tuple[Row, float | None]

_GROWTH = 4
_LARGEST_FETCH = 500


def newest(tx: Transaction, prefix: str, now: int, expected: int) -> Iterator[Hit]:
    """Items under a prefix, last updated first. `expected` is how many will likely be needed."""
    paths = list(itertools.islice(_paths(tx, prefix, now), 2))
    # A single namespace comes in order from its index, however large it is.
    where, bounds = (
        ("namespace = ?", paths)
        if len(paths) == 1
        else ("namespace >= ? AND namespace < ?", [prefix, past(prefix)])
    )
    seen, wanted = 0, expected
    while paths:
        before = seen
        for row in tx.execute(
            f"SELECT {COLUMNS} FROM long_term_memory WHERE {where} AND {LIVE}"
            " ORDER BY updated_at DESC, namespace, key LIMIT ? OFFSET ?",
            (*bounds, now, wanted, seen),
        ):
            seen += 1
            yield Row._make(row), None
        if seen - before < wanted:
            return
        wanted = max(wanted * _GROWTH, _LARGEST_FETCH)


def best(
    tx: Transaction, index: Index, prefix: str, query: Text, now: int, expected: int
) -> Iterator[Hit]:
    """Items under a prefix that match the query, best first."""
    ranked = index.ranked(tx, _paths(tx, prefix, now), query)
    while hits := list(itertools.islice(ranked, min(expected, _LARGEST_FETCH))):
        rows = items.fetch(tx, [hit[:2] for hit in hits], now)
        yield from ((rows[hit[:2]], hit[2]) for hit in hits if hit[:2] in rows)
        expected = min(expected * _GROWTH, _LARGEST_FETCH)


def namespaces(
    tx: Transaction, conditions: Sequence[MatchCondition], max_depth: int | None, now: int
) -> Iterator[Namespace]:
    """The namespaces with a live item that meet all conditions, in order, cut to `max_depth`."""
    prefixes = [
        path_of(itertools.takewhile(lambda label: label != "*", condition.path))
        for condition in conditions
        if condition.match_type == "prefix"
    ]
    low = max(prefixes, key=len, default="")
    high = past(low)
    while path := _first_path(tx, low, high, now):
        namespace, low = namespace_of(path), path + " "
        if all(_meets(namespace, condition) for condition in conditions):
            yield namespace[:max_depth]
            if max_depth is not None and len(namespace) >= max_depth:
                low = past(path_of(namespace[:max_depth]))


def _meets(namespace: Namespace, condition: MatchCondition) -> bool:
    step = 1 if condition.match_type == "prefix" else -1
    pairs = zip(condition.path[::step], namespace[::step], strict=False)
    return len(namespace) >= len(condition.path) and all(a in ("*", b) for a, b in pairs)


def _paths(tx: Transaction, prefix: str, now: int) -> Iterator[str]:
    low, high = prefix, past(prefix)
    while path := _first_path(tx, low, high, now):
        yield path
        low = path + " "


def _first_path(tx: Transaction, low: str, high: str, now: int) -> str | None:
    """One step from namespace to namespace, which reads none of the items between."""
    row = tx.execute(
        f"SELECT namespace FROM long_term_memory WHERE namespace >= ? AND namespace < ? AND {LIVE}"
        " ORDER BY namespace LIMIT 1",
        (low, high, now),
    ).fetchone()
    return row[0] if row else None
