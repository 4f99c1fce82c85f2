"""Reading and deleting in the table `user_memories`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from agent_memory import Index, Text, Transaction, clock
from agent_memory.sql import chunks, marks

from .. import ranking
from ..inputs import MANY, Selection
from ..records import MemoryEntry

SELECT = (
    "SELECT id, content, category, importance, tags, metadata, memory_key, access_count,"
    " created_at, last_accessed, expires_at, superseded_at FROM user_memories WHERE user_id = ?"
)
UNEXPIRED = "(expires_at IS NULL OR expires_at > ?)"
CURRENT = f"superseded_at IS NULL AND {UNEXPIRED}"

OLDEST_FIRST = f"created_at, COALESCE(superseded_at, {2**62}), id"
"""Of two versions from one instant, the one that ended first is the older."""

NEWEST_FIRST = f"created_at DESC, COALESCE(superseded_at, {2**62}) DESC, id DESC"
BY_IMPORTANCE = "importance DESC, created_at DESC, id DESC"


class Fact(NamedTuple):
    """As much of a memory as a prompt shows: most candidates are never used."""

    id: str
    content: str
    created_at: datetime
    expires_at: datetime | None
    vital: bool


def entries(tx: Transaction, sql: str, params: Sequence[Any]) -> Iterator[MemoryEntry]:
    """The result of a query that begins with `SELECT`, each row decoded when it is needed."""
    return map(_entry, tx.execute(sql, params).fetchall())


def _entry(row: Any, score: float | None = None) -> MemoryEntry:
    memory_id, content, category, importance, tags, metadata, key, count, *times = row
    created, accessed, expires, superseded = map(clock.moment, times)
    return MemoryEntry(
        id=memory_id,
        content=content,
        category=category,
        importance=importance,
        tags=json.loads(tags),
        metadata=json.loads(metadata),
        key=key,
        access_count=count,
        created_at=created,
        last_accessed=accessed,
        expires_at=expires,
        superseded_at=superseded,
        score=score,
    )


def get(tx: Transaction, user_id: str, memory_id: str) -> MemoryEntry | None:
    return next(entries(tx, f"{SELECT} AND id = ?", (user_id, memory_id)), None)


def everything(tx: Transaction, user_id: str) -> list[MemoryEntry]:
    """Also the superseded, and the expired that no sweep has taken yet."""
    return list(entries(tx, f"{SELECT} ORDER BY {OLDEST_FIRST}", (user_id,)))


def history(tx: Transaction, user_id: str, key: str) -> list[MemoryEntry]:
    sql = f"{SELECT} AND memory_key = ? AND {UNEXPIRED} ORDER BY {OLDEST_FIRST}"
    return list(entries(tx, sql, (user_id, key, clock.now_micros())))


def listed(tx: Transaction, user_id: str, wanted: Selection, order: str) -> list[MemoryEntry]:
    sql, params = _selected(user_id, wanted)
    end = wanted.offset + wanted.most
    # Tags are matched outside SQL, which therefore cannot tell where their page is.
    page = (MANY, 0) if wanted.tags else (wanted.most, wanted.offset)
    found = entries(tx, f"{sql} ORDER BY {order} LIMIT ? OFFSET ?", (*params, *page))
    return list(islice(_tagged(found, wanted), wanted.offset, end) if wanted.tags else found)


def matching(
    tx: Transaction, index: Index, user_id: str, query: Text, zone: ZoneInfo, wanted: Selection
) -> list[MemoryEntry]:
    """The best matches, with their scores."""
    sql, params = _selected(user_id, wanted)

    def best_first() -> Iterator[MemoryEntry]:
        ranked = ranking.rank_memories(index.corpus(tx, user_id), query, zone)
        for scores in map(dict, chunks(ranked, first=wanted.most)):
            found = tx.execute(f"{sql} AND id IN ({marks(scores)})", (*params, *scores))
            rows = {row[0]: row for row in found.fetchall()}
            yield from (_entry(rows[id_], score) for id_, score in scores.items() if id_ in rows)

    return list(islice(_tagged(best_first(), wanted), wanted.most))


def _selected(user_id: str, wanted: Selection) -> tuple[str, list[Any]]:
    params: list[Any] = [user_id]
    if wanted.as_of is None:
        sql = f"{SELECT} AND {CURRENT}"
        params.append(clock.now_micros())
    else:
        sql = (
            f"{SELECT} AND created_at <= ? AND (superseded_at IS NULL OR superseded_at > ?)"
            f" AND {UNEXPIRED}"
        )
        params += [clock.micros(wanted.as_of)] * 3
    if wanted.category is None:
        return sql, params
    return f"{sql} AND category = ?", [*params, wanted.category]


def _tagged(found: Iterable[MemoryEntry], wanted: Selection) -> Iterator[MemoryEntry]:
    tags = set(wanted.tags)
    return (entry for entry in found if tags.issubset(entry.tags))


def foremost(tx: Transaction, user_id: str, limit: int) -> list[Fact]:
    """What an agent should know whatever it is asked."""
    rows = tx.execute(
        "SELECT id, content, created_at, expires_at, vital FROM user_memories"
        f" WHERE user_id = ? AND {CURRENT} ORDER BY vital DESC, {BY_IMPORTANCE} LIMIT ?",
        (user_id, clock.now_micros(), limit),
    ).fetchall()
    return [
        Fact(id_, content, clock.moment(since), clock.moment(until), bool(vital))
        for id_, content, since, until, vital in rows
    ]


def count_by_category(tx: Transaction, user_id: str) -> dict[str, int]:
    rows = tx.execute(
        f"SELECT category, COUNT(*) FROM user_memories WHERE user_id = ? AND {CURRENT}"
        " GROUP BY category ORDER BY COUNT(*) DESC, category",
        (user_id, clock.now_micros()),
    )
    return dict(rows.fetchall())


def delete(tx: Transaction, index: Index, user_id: str, ids: Sequence[str]) -> int:
    index.delete(tx, user_id, *ids)
    return sum(
        tx.execute(
            f"DELETE FROM user_memories WHERE user_id = ? AND id IN ({marks(page)})",
            (user_id, *page),
        ).rowcount
        for page in chunks(ids)
    )
