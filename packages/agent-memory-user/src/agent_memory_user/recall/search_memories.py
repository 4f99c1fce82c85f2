"""Finding the memories that match a query."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from zoneinfo import ZoneInfo

from agent_memory import Index, Text, Transaction
from agent_memory.sql import chunks

from .. import recall
from ..inputs import Selection
from ..results import MemoryEntry
from ..tables import memories
from ..tables.memories import Fact
from ..tables.scope import Scope


def matching(
    tx: Transaction, index: Index, scope: Scope, query: Text, zone: ZoneInfo, wanted: Selection
) -> list[MemoryEntry]:
    """The best matches, with their scores."""
    corpus, among = index.corpus(tx, scope.user_id), None
    if wanted.category or wanted.tags or wanted.where:
        from .filters import passing  # It imports NumPy, which a writer does not need.

        among = passing(tx, corpus, scope.user_id, wanted)
    hits = recall.rank_memories(
        corpus, query, zone, among=among, since=wanted.since, until=wanted.until
    )
    sql, params = memories.conditions(wanted)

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
    well: bool = False,
) -> list[Fact]:
    """The best matches that are true now, as a prompt needs them."""
    corpus = index.corpus(tx, scope.user_id)
    if well and (recall.is_small_talk(query) or not recall.calls_for_memories(corpus, query)):
        return []
    hits = recall.rank_memories(corpus, query, zone)
    facts: list[Fact] = []
    for scores in map(dict, chunks(hits, first=limit)):
        found = memories.facts(tx, scope, scores)
        facts += (found[i]._replace(score=score) for i, score in scores.items() if i in found)
        if len(facts) >= limit:
            break
    return facts[:limit]
