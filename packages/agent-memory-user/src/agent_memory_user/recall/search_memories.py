"""Finding the memories that match a query."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from agent_memory import Index, Text, Transaction
from agent_memory.sql import chunks

from ..inputs import Selection
from ..language import Languages
from ..results import MemoryEntry
from ..tables import memories
from ..tables.memories import Fact
from ..tables.scope import Scope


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
    hits = _hits(tx, index, scope, query, zone, wanted, languages)
    sql, params = memories.conditions(wanted, scope)

    def best_first() -> Iterator[MemoryEntry]:
        for scores in map(dict, chunks(hits, first=wanted.most)):
            found = memories.by_id(tx, scope, scores, sql, *params)
            yield from (replace(found[i], score=score) for i, score in scores.items() if i in found)

    return list(islice(best_first(), wanted.offset, wanted.offset + wanted.most))


def matching_facts(
    tx: Transaction,
    index: Index,
    scope: Scope,
    query: Text,
    zone: ZoneInfo,
    limit: int,
    *,
    strictness: float = 0,
    languages: Languages,
) -> list[Fact]:
    """The best matches that are true now, for a prompt. A `strictness` leaves out weak ones."""
    hits = _hits(tx, index, scope, query, zone, Selection(), languages, strictness=strictness)
    facts: list[Fact] = []
    for scores in map(dict, chunks(hits, first=limit)):
        found = memories.facts(tx, scope, scores)
        facts += (found[i]._replace(score=score) for i, score in scores.items() if i in found)
        if len(facts) >= limit:
            break
    return facts[:limit]


def _hits(
    tx: Transaction,
    index: Index,
    scope: Scope,
    query: Text,
    zone: ZoneInfo,
    wanted: Selection,
    languages: Languages,
    *,
    strictness: float = 0,
) -> Iterator[tuple[Any, float]]:
    from agent_memory.search import best_first

    from .filters import passing
    from .memories import match_well, scores
    from .query import Query

    if not (corpus := index.corpus(tx, scope.user_id)):
        return
    read, among = Query(query, languages, zone), None
    if wanted.category or wanted.tags or wanted.where:
        among = passing(tx, corpus, scope.user_id, wanted)
    elif strictness and not (among := match_well(corpus, read, strictness)).any():
        return
    for place, score in best_first(scores(corpus, read, among, wanted.since, wanted.until)):
        yield corpus.ids[place], score
