"""Finding the memories that match a query."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from agent_memory import Index, Text, Transaction

from ..inputs import Selection
from ..language import Languages
from ..results import MemoryEntry
from ..tables import memories
from ..tables.hits import fetched
from ..tables.memories import Fact
from ..tables.scope import Scope

if TYPE_CHECKING:
    from .query import Query


def matching(
    tx: Transaction,
    index: Index,
    scope: Scope,
    query: Text,
    zone: ZoneInfo,
    wanted: Selection,
    languages: Languages,
) -> list[MemoryEntry]:
    """The best matches, with their scores."""
    from .query import Query

    hits = _hits(tx, index, scope, Query(query, languages, zone), wanted)
    sql, params = memories.conditions(wanted, scope)
    found = fetched(hits, lambda ids: memories.by_id(tx, scope, ids, sql, *params), wanted.most)
    page = islice(found, wanted.offset, wanted.offset + wanted.most)
    return [replace(entry, score=score) for entry, score in page]


def matching_facts(
    tx: Transaction, index: Index, scope: Scope, query: Query, limit: int, strictness: float
) -> list[Fact]:
    """The best matches that are true now, for a prompt. A `strictness` leaves out weak ones."""
    hits = _hits(tx, index, scope, query, Selection(), strictness)
    found = fetched(hits, partial(memories.facts, tx, scope), limit)
    return [fact._replace(score=score) for fact, score in islice(found, limit)]


def _hits(
    tx: Transaction,
    index: Index,
    scope: Scope,
    query: Query,
    wanted: Selection,
    strictness: float = 0,
) -> Iterator[tuple[Any, float]]:
    from agent_memory.search import best_first

    from .filters import passing
    from .memories import scores

    if not (corpus := index.corpus(tx, scope.user_id)):
        return
    among = None
    if wanted.category or wanted.tags or wanted.where:
        among = passing(tx, corpus, scope.user_id, wanted)
    found = scores(corpus, query, among, wanted.since, wanted.until, strictness)
    for place, score in best_first(found):
        yield corpus.ids[place], score
