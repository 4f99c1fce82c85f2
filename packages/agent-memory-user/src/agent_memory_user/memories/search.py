"""Finding the memories that match a query."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from agent_memory import Index, Text, Transaction
from agent_memory.sql import chunks

from .. import ranking
from ..inputs import Selection
from ..records import MemoryEntry
from ..scope import Scope
from . import table
from .table import Fact

_FILTERS_KEPT = 16


def matching(
    tx: Transaction, index: Index, scope: Scope, query: Text, zone: ZoneInfo, wanted: Selection
) -> list[MemoryEntry]:
    """The best matches, with their scores."""
    corpus, among = index.corpus(tx, scope.user_id), None
    if wanted.category or wanted.tags or wanted.where:
        # Each change to what a filter reads also changes the index, and so empties this.
        known: dict[str, frozenset[str]] = corpus.derived(_nothing_known)
        key = json.dumps([wanted.category, wanted.tags, wanted.where])
        if (among := known.get(key)) is None:
            if len(known) >= _FILTERS_KEPT:
                known.clear()
            among = known[key] = _admitted(tx, scope.user_id, wanted)
    hits = ranking.rank_memories(
        corpus, query, zone, among=among, since=wanted.since, until=wanted.until
    )
    sql, params = table.conditions(wanted)

    def best_first() -> Iterator[MemoryEntry]:
        for scores in map(dict, chunks(hits, first=wanted.most)):
            found = table.by_id(tx, scope, scores, sql, *params)
            yield from (replace(found[i], score=score) for i, score in scores.items() if i in found)

    return list(islice(best_first(), wanted.offset, wanted.offset + wanted.most))


def matching_facts(
    tx: Transaction, index: Index, scope: Scope, query: Text, zone: ZoneInfo, limit: int
) -> list[Fact]:
    """The best matches that are true now, as a prompt needs them."""
    hits = ranking.rank_memories(index.corpus(tx, scope.user_id), query, zone)
    facts: list[Fact] = []
    for scores in map(dict, chunks(hits, first=limit)):
        found = table.facts(tx, scope, scores)
        facts += (found[i]._replace(score=score) for i, score in scores.items() if i in found)
        if len(facts) >= limit:
            break
    return facts[:limit]


def _nothing_known(corpus: object) -> dict[str, frozenset[str]]:
    return {}


def _admitted(tx: Transaction, user_id: str, wanted: Selection) -> frozenset[str]:
    """The ids of all that pass the filters. SQL first drops rows that lack a needed text."""
    needed = [("tags", tag) for tag in wanted.tags]
    needed += [("metadata", text) for text in _needed_texts(wanted.where)]
    sql = "SELECT id, tags, metadata FROM user_memories WHERE user_id = ?"
    params = [user_id]
    for column, text in needed[:8]:
        if text.isprintable() and not {'"', "\\"}.intersection(text):
            sql += f" AND {column} LIKE ?"
            params.append(f'%"{text[:100]}%')
    if wanted.category is not None:
        sql, params = f"{sql} AND category = ?", [*params, wanted.category]
    verdicts: dict[tuple[str, str], bool] = {}

    def admits(tags: str, metadata: str) -> bool:
        if (tags, metadata) not in verdicts:
            verdicts[tags, metadata] = wanted.admits(json.loads(tags), json.loads(metadata))
        return verdicts[tags, metadata]

    return frozenset(id_ for id_, *values in tx.execute(sql, params) if admits(*values))


def _needed_texts(where: dict[str, Any]) -> list[str]:
    plain = (value.get("$eq") if isinstance(value, dict) else value for value in where.values())
    return [value for value in plain if isinstance(value, str)]
