"""Reading and deleting in the table `user_memories`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from agent_memory import Index, Text, Transaction

from . import clock, ranking
from .inputs import MANY, Selection
from .paging import in_pages, marks
from .records import MemoryEntry

_COLUMNS = (
    "id, content, category, importance, tags, metadata, memory_key, access_count,"
    " created_at, last_accessed, expires_at, superseded_at"
)
SELECT = f"SELECT {_COLUMNS} FROM user_memories WHERE user_id = ?"
UNEXPIRED = "(expires_at IS NULL OR expires_at > ?)"
CURRENT = f"superseded_at IS NULL AND {UNEXPIRED}"

OLDEST_FIRST = f"created_at, COALESCE(superseded_at, {2**62}), id"
"""Of two versions from one instant, the one that ended first is the older."""

NEWEST_FIRST = f"created_at DESC, COALESCE(superseded_at, {2**62}) DESC, id DESC"
BY_IMPORTANCE = "importance DESC, created_at DESC, id DESC"


def entries(tx: Transaction, sql: str, params: Sequence[Any]) -> Iterator[MemoryEntry]:
    """The result of a query that begins with `SELECT`, each row decoded when it is needed."""
    return map(_entry, tx.execute(sql, params).fetchall())


def _entry(row: Any) -> MemoryEntry:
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
    )


def get(tx: Transaction, user_id: str, memory_id: str) -> MemoryEntry | None:
    return next(entries(tx, f"{SELECT} AND id = ?", (user_id, memory_id)), None)


def everything(tx: Transaction, user_id: str) -> list[MemoryEntry]:
    """Also the superseded, and the expired that no sweep has taken yet."""
    return list(entries(tx, f"{SELECT} ORDER BY {OLDEST_FIRST}", (user_id,)))


def history(tx: Transaction, user_id: str, key: str) -> list[MemoryEntry]:
    sql = f"{SELECT} AND memory_key = ? AND {UNEXPIRED} ORDER BY {OLDEST_FIRST}"
    return list(entries(tx, sql, (user_id, key, clock.micros(clock.now()))))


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
        for scores in map(dict, in_pages(ranked, wanted.most)):
            found = entries(tx, f"{sql} AND id IN ({marks(scores)})", (*params, *scores))
            by_id = {entry.id: entry for entry in found}
            yield from (replace(by_id[id_], score=scores[id_]) for id_ in scores if id_ in by_id)

    return list(islice(_tagged(best_first(), wanted), wanted.most))


def _selected(user_id: str, wanted: Selection) -> tuple[str, list[Any]]:
    params: list[Any] = [user_id]
    if wanted.as_of is None:
        sql = f"{SELECT} AND {CURRENT}"
        params.append(clock.micros(clock.now()))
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


def foremost(tx: Transaction, user_id: str, limit: int) -> list[tuple[MemoryEntry, bool]]:
    """What an agent should know whatever it is asked, and whether each is vital."""
    rows = tx.execute(
        f"SELECT {_COLUMNS}, vital FROM user_memories WHERE user_id = ? AND {CURRENT}"
        f" ORDER BY vital DESC, {BY_IMPORTANCE} LIMIT ?",
        (user_id, clock.micros(clock.now()), limit),
    )
    return [(_entry(row[:-1]), bool(row[-1])) for row in rows.fetchall()]


def count_by_category(tx: Transaction, user_id: str) -> dict[str, int]:
    rows = tx.execute(
        f"SELECT category, COUNT(*) FROM user_memories WHERE user_id = ? AND {CURRENT}"
        " GROUP BY category ORDER BY COUNT(*) DESC, category",
        (user_id, clock.micros(clock.now())),
    )
    return dict(rows.fetchall())


def delete(tx: Transaction, index: Index, user_id: str, ids: Sequence[str]) -> int:
    index.delete(tx, user_id, *ids)
    return sum(
        tx.execute(
            f"DELETE FROM user_memories WHERE user_id = ? AND id IN ({marks(page)})",
            (user_id, *page),
        ).rowcount
        for page in in_pages(ids)
    )
