"""Searching for items, and listing namespaces."""

import itertools
from collections.abc import Iterator, Sequence

from langgraph.store.base import MatchCondition

from agent_memory import Index, Text, Transaction
from agent_memory.sql import chunks

from ..namespaces import Namespace, namespace_of, past, path_of
from . import table as items
from .table import COLUMNS, LIVE, Row

Hit = tuple[Row, float | None]

_GROWTH = 4
_LARGEST_FETCH = 500


def newest(tx: Transaction, low: str, high: str, now: int, expected: int) -> Iterator[Hit]:
    """Items in a range of paths, last updated first. `expected` is how many will likely do."""
    paths = _paths(tx, low, high, now, 2)
    # A single namespace comes in order from its index, however large it is.
    where, bounds = (
        ("namespace = ?", paths)
        if len(paths) == 1
        else ("namespace >= ? AND namespace < ?", [low, high])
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
    tx: Transaction, index: Index, low: str, high: str, query: Text, now: int, expected: int
) -> Iterator[Hit]:
    """Items in a range of paths that match the query, best first."""
    ranked = index.ranked_between(tx, low, high, query)
    for hits in chunks(ranked, _LARGEST_FETCH, first=max(expected, 1)):
        rows = items.fetch(tx, [hit[:2] for hit in hits], now)
        yield from ((rows[hit[:2]], hit[2]) for hit in hits if hit[:2] in rows)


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
    high, size = past(low), _GROWTH
    while paths := _paths(tx, low, high, now, size):
        for path in paths:
            if path < low:
                continue
            namespace, low = namespace_of(path), path + " "
            if all(_meets(namespace, condition) for condition in conditions):
                yield namespace[:max_depth]
                if max_depth is not None and len(namespace) >= max_depth:
                    low = past(path_of(namespace[:max_depth]))
        if len(paths) < size:
            return
        size = min(size * _GROWTH, _LARGEST_FETCH)


def _meets(namespace: Namespace, condition: MatchCondition) -> bool:
    step = 1 if condition.match_type == "prefix" else -1
    pairs = zip(condition.path[::step], namespace[::step], strict=False)
    return len(namespace) >= len(condition.path) and all(a in ("*", b) for a, b in pairs)


def _paths(tx: Transaction, low: str, high: str, now: int, count: int) -> list[str]:
    """The first paths with a live item. Each step to the next reads none of the items between."""
    first = (
        "SELECT namespace FROM long_term_memory WHERE namespace {} AND namespace < ?"
        f" AND {LIVE} ORDER BY namespace LIMIT 1"
    )
    found = tx.execute(
        f"WITH RECURSIVE paths (path, number) AS (SELECT ({first.format('>= ?')}), 1 UNION ALL"
        f" SELECT ({first.format('> path')}), number + 1 FROM paths"
        " WHERE path IS NOT NULL AND number < ?)"
        " SELECT path FROM paths WHERE path IS NOT NULL ORDER BY number",
        (low, high, now, high, now, count),
    )
    return [path for (path,) in found.fetchall()]
