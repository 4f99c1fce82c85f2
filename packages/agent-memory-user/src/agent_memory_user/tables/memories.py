"""Reading and deleting in the table `user_memories`."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from types import MappingProxyType
from typing import Any, NamedTuple

from agent_memory import Index, Transaction, clock
from agent_memory.sql import chunks, marks

from ..inputs import MANY, Selection
from ..results import MemoryEntry, Source
from . import additions, recalls
from .scope import GENERAL, Scope, owner

COLUMNS = (
    "id, content, category, importance, tags, metadata, memory_key, access_count, created_at,"
    " last_accessed, expires_at, superseded_at, agent, source_by, source_session, source_turn"
)
UNEXPIRED = "(expires_at IS NULL OR expires_at > ?)"

OLDEST_FIRST = f"created_at, COALESCE(superseded_at, {2**62}), id"
"""Of two versions from one instant, the one that ended first is the older."""

NEWEST_FIRST = f"created_at DESC, COALESCE(superseded_at, {2**62}) DESC, id DESC"
BY_IMPORTANCE = "importance DESC, created_at DESC, id DESC"

REQUEST, SETTING = "request", "setting"
"""A memory was ended by a request to forget it, or by a change of what it had set."""

_CLOCK_SKEW = 500_000
"""Microseconds: what a machine with a faster clock has just stored is true here too."""


class Fact(NamedTuple):
    """As much of a memory as a prompt shows: most candidates are never used."""

    id: str
    content: str
    created_at: datetime
    expires_at: datetime | None
    vital: bool
    source_turn: str | None
    category: str
    key: str | None
    score: float | None = None


class Notes(NamedTuple):
    """What only we need to know of a memory.

    Attributes:
        stands: It comes first in every new thread.
        stands_alone: It has a source that is no conversation, or one that is not known.
        sets: The name and the preferences that were set with it.
        ended_by: The id of the turn that ended it, or `REQUEST` or `SETTING`. For an earlier
            wording, who corrected it.
        version_of: The memory that took its place.
        corrected: It was only that memory's wording.
    """

    stands: bool = False
    stands_alone: bool = False
    sets: Mapping[str, Any] = MappingProxyType({})
    proposed_to: str | None = None
    ended_by: str | None = None
    version_of: str | None = None
    corrected: bool = False


def true_at(moment: datetime | None = None) -> tuple[str, list[Any]]:
    """A condition for the memories that hold now, or held then, with its parameters."""
    at = clock.micros(moment) if moment else clock.now_micros()
    edge = at if moment else at + _CLOCK_SKEW
    sql = "created_at <= ? AND (superseded_at IS NULL OR superseded_at > ?) AND corrected = 0"
    return f"{sql} AND {UNEXPIRED}", [edge, edge, at]


def true_for(scope: Scope | None, moment: datetime | None = None) -> tuple[str, list[Any]]:
    """`true_at`, for one reader. Of an agent's memory and a general one, the later has the key."""
    true, times = true_at(moment)
    if scope is None or scope.agent is None:
        return true, times
    later = (
        "SELECT 1 FROM user_memories later WHERE later.user_id = user_memories.user_id"
        " AND later.memory_key = user_memories.memory_key AND later.agent IN (?, ?)"
        " AND later.created_at > user_memories.created_at AND later.digest <> user_memories.digest"
        f" AND {true}"
    )
    return f"{true} AND NOT EXISTS ({later})", [*times, GENERAL, scope.agent, *times]


def select(tx: Transaction, scope: Scope, rest: str, *params: Any) -> Iterator[MemoryEntry]:
    """The scope's memories that meet a condition, each decoded when it is needed."""
    readable, own = scope.readable
    sql = f"SELECT {COLUMNS} FROM user_memories WHERE {readable} AND {rest}"
    return map(_entry, tx.execute(sql, (*own, *params)).fetchall())


def _entry(row: Any) -> MemoryEntry:
    memory_id, content, category, importance, tags, metadata, key, count = row[:8]
    created, accessed, expires, superseded = map(clock.moment, row[8:12])
    agent, by, session_id, turn_id = row[12:]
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
        agent=agent or None,
        source=Source(by, session_id, turn_id) if by else None,
    )


def get(tx: Transaction, scope: Scope, memory_id: str) -> MemoryEntry | None:
    return next(select(tx, scope, "id = ?", memory_id), None)


def by_id(
    tx: Transaction, scope: Scope, wanted: Iterable[str], rest: str = "1 = 1", *params: Any
) -> dict[str, MemoryEntry]:
    return {
        entry.id: entry
        for some in chunks(wanted)
        for entry in select(tx, scope, f"id IN ({marks(some)}) AND {rest}", *some, *params)
    }


def everything(tx: Transaction, user_id: str) -> list[MemoryEntry]:
    """Also the superseded, and the expired that no sweep has taken yet."""
    return list(select(tx, owner(user_id), f"1 = 1 ORDER BY {OLDEST_FIRST}"))


def notes(tx: Transaction, user_id: str, wanted: Iterable[str]) -> dict[str, Notes]:
    sql = (
        "SELECT id, vital, stands_alone, sets, proposed_to, ended_by, version_of, corrected"
        " FROM user_memories WHERE user_id = ? AND id IN ({})"
    )
    return {
        id_: Notes(bool(vital), bool(alone), json.loads(sets or "{}"), to, by, of, bool(corrected))
        for some in chunks(wanted)
        for id_, vital, alone, sets, to, by, of, corrected in tx.execute(
            sql.format(marks(some)), (user_id, *some)
        )
    }


def notes_of(tx: Transaction, user_id: str, memory_id: str) -> Notes:
    return notes(tx, user_id, [memory_id])[memory_id]


def change(tx: Transaction, user_id: str, memory_id: str, **columns: Any) -> None:
    changes = ", ".join(f"{name} = ?" for name in columns)
    sql = f"UPDATE user_memories SET {changes} WHERE user_id = ? AND id = ?"
    tx.execute(sql, (*columns.values(), user_id, memory_id))


def end(tx: Transaction, user_id: str, entry: MemoryEntry, at: datetime, by: str | None) -> None:
    """Move a memory into history as of `at`, unless it had ended by then."""
    if entry.superseded_at is None or entry.superseded_at > at:
        until = clock.micros(max(at, entry.created_at))
        change(tx, user_id, entry.id, superseded_at=until, ended_by=by, settled=0)


def unsettled(tx: Transaction, user_id: str, limit: int) -> list[MemoryEntry]:
    """Those that have ended, and whose sentences are still to be withheld."""
    ended = "SELECT id FROM user_memories WHERE user_id = ? AND settled = 0 AND corrected = 0"
    rest = f"id IN ({ended} AND superseded_at <= ? LIMIT ?)"
    return list(select(tx, owner(user_id), rest, user_id, clock.now_micros(), limit))


def history(tx: Transaction, scope: Scope, key: str) -> list[MemoryEntry]:
    rest = f"memory_key = ? AND {UNEXPIRED} ORDER BY {OLDEST_FIRST}"
    return list(select(tx, scope, rest, key, clock.now_micros()))


def versions(tx: Transaction, user_id: str, entry: MemoryEntry) -> list[MemoryEntry]:
    """The memory and those that it followed or was followed by, oldest first."""
    own = "SELECT id FROM user_memories WHERE user_id = ? AND"
    rest = (
        f"id IN ({own} id = ? UNION {own} version_of = ? UNION {own} memory_key = ? AND agent = ?)"
    )
    params = user_id, entry.id, user_id, entry.id, user_id, entry.key, entry.agent or GENERAL
    return list(select(tx, owner(user_id), f"{rest} ORDER BY {OLDEST_FIRST}", *params))


def conditions(wanted: Selection, scope: Scope | None = None) -> tuple[str, list[Any]]:
    """As much of a selection as SQL can tell. `Selection.admits` tells the rest."""
    sql, params = ("corrected = 0", []) if wanted.ended else true_for(scope, wanted.as_of)
    sql, params = f"{sql} AND created_at >= ? AND created_at < ?", [*params, *wanted.span]
    for column, value in (("category", wanted.category), ("agent", wanted.written_by)):
        if value is not None:
            sql, params = f"{sql} AND {column} = ?", [*params, value]
    return sql, params


def listed(tx: Transaction, scope: Scope, wanted: Selection, order: str) -> list[MemoryEntry]:
    sql, params = conditions(wanted, scope)
    # What is matched outside SQL leaves it unable to tell where the page is.
    outside = bool(wanted.tags or wanted.where)
    page = (MANY, 0) if outside else (wanted.most, wanted.offset)
    if order == NEWEST_FIRST:
        sql += " AND corrected + 0 <= 1"  # The condition of the index `user_memories_by_time`.
    found = select(tx, scope, f"{sql} ORDER BY {order} LIMIT ? OFFSET ?", *params, *page)
    if not outside:
        return list(found)
    admitted = (entry for entry in found if wanted.admits(entry.tags, entry.metadata))
    return list(islice(admitted, wanted.offset, wanted.offset + wanted.most))


def foremost(
    tx: Transaction, scope: Scope, limit: int, offset: int = 0, *, vital: bool = False
) -> list[Fact]:
    """What an agent should know whatever it is asked; with `vital`, only what it must."""
    order = f"ORDER BY vital DESC, {BY_IMPORTANCE} LIMIT ? OFFSET ?"
    # `vital <= 1` is the condition of the index `user_memories_by_rank`.
    return _facts(tx, scope, f"vital <= 1 AND vital >= ? {order}", int(vital), limit, offset)


def facts(tx: Transaction, scope: Scope, wanted: Iterable[str]) -> dict[str, Fact]:
    """Those of these memories that are true now."""
    return {
        fact.id: fact
        for some in chunks(wanted)
        for fact in _facts(tx, scope, f"id IN ({marks(some)})", *some)
    }


def _facts(tx: Transaction, scope: Scope, rest: str, *params: Any) -> list[Fact]:
    (readable, own), (true, times) = scope.readable, true_for(scope)
    rows = tx.execute(
        "SELECT id, content, created_at, expires_at, vital, source_turn, category, memory_key"
        f" FROM user_memories WHERE {readable} AND {true} AND {rest}",
        (*own, *times, *params),
    ).fetchall()
    return [
        Fact(id_, content, clock.moment(since), clock.moment(until), bool(vital), *more)
        for id_, content, since, until, vital, *more in rows
    ]


def missing(tx: Transaction, user_id: str, ids: Sequence[str]) -> set[str]:
    absent = set(ids)
    for some in chunks(ids):
        sql = f"SELECT id FROM user_memories WHERE user_id = ? AND id IN ({marks(some)})"
        absent.difference_update(id_ for (id_,) in tx.execute(sql, (user_id, *some)))
    return absent


def count_by_category(tx: Transaction, scope: Scope) -> dict[str, int]:
    (readable, own), (true, times) = scope.readable, true_for(scope)
    rows = tx.execute(
        f"SELECT category, COUNT(*) FROM user_memories WHERE {readable} AND {true}"
        " GROUP BY category ORDER BY COUNT(*) DESC, category",
        (*own, *times),
    )
    return dict(rows.fetchall())


def wordings(tx: Transaction, user_id: str, ids: Sequence[str]) -> list[MemoryEntry]:
    """What these memories said before they were corrected."""
    # With no subquery SQLite would rather read all of the user's rows than use the index.
    earlier = "corrected = 1 AND id IN (SELECT id FROM user_memories WHERE user_id = ? AND"
    return [
        entry
        for some in chunks(ids)
        for entry in select(
            tx, owner(user_id), f"{earlier} version_of IN ({marks(some)}))", user_id, *some
        )
    ]


def delete(tx: Transaction, index: Index, user_id: str, ids: Sequence[str]) -> int:
    """Delete memories, with their earlier wordings and every line of a prompt that shows them."""
    gone = [*ids, *(entry.id for entry in wordings(tx, user_id, ids))]
    index.delete(tx, user_id, *ids)
    for some in chunks(gone):
        for table, column in (("user_sources", "memory_id"), ("user_memories", "id")):
            sql = f"DELETE FROM {table} WHERE user_id = ? AND {column} IN ({marks(some)})"
            tx.execute(sql, (user_id, *some))
    additions.take_out(tx, user_id, records := [*map(additions.of_memory, gone)])
    recalls.delete(tx, user_id, records)
    return len(ids)
