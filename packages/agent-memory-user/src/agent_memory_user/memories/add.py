"""Adding a memory: a repeat merges, and a key's versions form one line in time."""

import hashlib
import json
import re
import unicodedata
from dataclasses import replace
from datetime import UTC, datetime
from typing import Literal, NamedTuple

from agent_memory import Index, Text, Transaction, clock
from agent_memory.limits import checked

from .. import ids, ranking
from ..inputs import Labels, NewMemory, Values
from ..records import MemoryEntry
from . import table as memories
from .table import NEWEST_FIRST, OLDEST_FIRST, SELECT, UNEXPIRED

_encode = json.JSONEncoder(ensure_ascii=False).encode

_END_OF_TIME = datetime.max.replace(tzinfo=UTC)

_VITAL = re.compile(r"allerg|anaphyla|intoleran|co?eliac|过敏|過敏|不耐受", re.IGNORECASE)
"""What can do harm when it is overlooked, and often shares no word with the question."""


class Added(NamedTuple):
    entry: MemoryEntry
    is_new: bool
    lacks_vector: bool = False
    """A merge changed the indexed text, and no model may run inside a transaction."""


def digest(content: str) -> bytes:
    """Equal for texts that differ only in case, width, spacing or a closing full stop."""
    words = unicodedata.normalize("NFKC", content).casefold().split()
    return hashlib.blake2b(" ".join(words).rstrip(".。! ").encode(), digest_size=16).digest()


def searchable(memory: NewMemory | MemoryEntry) -> str:
    return ranking.memory_text(memory.content, memory.tags)


def add(tx: Transaction, index: Index, user_id: str, new: NewMemory, text: Text) -> Added:
    """Store `new`, whose `searchable` form was prepared as `text`."""
    now = clock.now()
    entry = MemoryEntry(
        **{**vars(new), "id": new.id or ids.new(), "created_at": new.created_at or now}
    )
    before = after = twin = None
    if entry.superseded_at is None:
        if entry.key is not None:
            before = _nearest(tx, user_id, entry.key, "<=", new.created_at or _END_OF_TIME)
            if new.created_at:
                after = _nearest(tx, user_id, entry.key, ">", new.created_at)
        if before:
            # With no time given it is the latest version, even if a clock ran ahead for the last.
            entry = replace(entry, created_at=max(entry.created_at, before.created_at))
        if after:
            entry = replace(entry, superseded_at=after.created_at)
        if _lasts(entry.expires_at, now):
            twin = _twin(tx, user_id, entry, before, after, now)
    stored = _merged(twin, entry, imported=new.id is not None) if twin else entry
    if before and before is not twin:
        end(tx, user_id, before, entry.created_at)
        stored = replace(stored, created_at=entry.created_at)  # A twin joins the key's line here.
    _write(tx, user_id, stored)
    if twin is None:
        _index(tx, index, user_id, stored, text)
        return Added(stored, is_new=True)
    if changed := (stored.tags, stored.created_at) != (twin.tags, twin.created_at):
        _index(tx, index, user_id, stored, index.prepare(searchable(stored)))
    return Added(stored, is_new=False, lacks_vector=changed)


def end(tx: Transaction, user_id: str, entry: MemoryEntry, at: datetime) -> None:
    """Move a memory into history as of `at`, unless it had ended by then."""
    if _lasts(entry.superseded_at, at):
        tx.execute(
            "UPDATE user_memories SET superseded_at = ? WHERE user_id = ? AND id = ?",
            (clock.micros(max(at, entry.created_at)), user_id, entry.id),
        )


def latest(tx: Transaction, user_id: str, key: str) -> MemoryEntry | None:
    return _nearest(tx, user_id, key, "<=", _END_OF_TIME)


def _lasts(until: datetime | None, at: datetime) -> bool:
    return until is None or until > at


def _nearest(
    tx: Transaction, user_id: str, key: str, side: Literal["<=", ">"], at: datetime
) -> MemoryEntry | None:
    """The version of a key that is next to `at` on that side."""
    order = OLDEST_FIRST if side == ">" else NEWEST_FIRST
    sql = f"{SELECT} AND memory_key = ? AND created_at {side} ? ORDER BY {order} LIMIT 1"
    return next(memories.entries(tx, sql, (user_id, key, clock.micros(at))), None)


def _twin(
    tx: Transaction,
    user_id: str,
    entry: MemoryEntry,
    before: MemoryEntry | None,
    after: MemoryEntry | None,
    now: datetime,
) -> MemoryEntry | None:
    """The memory that `entry` repeats. Equal words under two keys are two facts."""
    same = digest(entry.content)
    for version in (before, after):
        if (
            version
            and _lasts(version.superseded_at, entry.created_at)
            and _lasts(version.expires_at, now)
            and digest(version.content) == same
        ):
            return version
    if after:
        return None
    keyless = "" if entry.key is None else " AND memory_key IS NULL"
    # With no subquery SQLite would rather read all of the user's rows than use the index.
    found = memories.entries(
        tx,
        f"{SELECT} AND {UNEXPIRED}{keyless} AND id IN (SELECT id FROM user_memories"
        " WHERE user_id = ? AND superseded_at IS NULL AND digest = ?)",
        (user_id, clock.micros(now), user_id, same),
    )
    return min(found, key=lambda twin: twin.id, default=None)


def _merged(old: MemoryEntry, new: MemoryEntry, *, imported: bool) -> MemoryEntry:
    """Both in one. Saying a thing again is a use of it; importing it again changes nothing."""
    used = new.last_accessed if imported else max(old.created_at, new.created_at)
    return replace(
        old,
        importance=max(old.importance, new.importance),
        tags=checked(Labels, list(dict.fromkeys(old.tags + new.tags)), "tags, with the earlier"),
        metadata=checked(Values, old.metadata | new.metadata, "metadata, with the earlier"),
        key=old.key or new.key,
        access_count=max(old.access_count, new.access_count),
        created_at=min(old.created_at, new.created_at),
        last_accessed=max(filter(None, (old.last_accessed, used)), default=None),
        expires_at=old.expires_at and new.expires_at and max(old.expires_at, new.expires_at),
    )


def _write(tx: Transaction, user_id: str, entry: MemoryEntry) -> None:
    vital = any(map(_VITAL.search, (entry.content, *entry.tags)))
    times = (entry.created_at, entry.last_accessed, entry.expires_at, entry.superseded_at)
    tx.execute(
        "INSERT INTO user_memories (user_id, id, content, digest, category, memory_key, importance,"
        " vital, access_count, tags, metadata, created_at, last_accessed, expires_at,"
        " superseded_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (user_id, id) DO UPDATE SET memory_key = excluded.memory_key,"
        " importance = excluded.importance, vital = excluded.vital,"
        " access_count = excluded.access_count, tags = excluded.tags, metadata = excluded.metadata,"
        " created_at = excluded.created_at, last_accessed = excluded.last_accessed,"
        " expires_at = excluded.expires_at",
        (
            *(user_id, entry.id, entry.content, digest(entry.content), entry.category, entry.key),
            *(entry.importance, int(vital), entry.access_count),
            *map(_encode, (entry.tags, entry.metadata)),
            *(clock.micros(at) for at in times),
        ),
    )


def _index(tx: Transaction, index: Index, user_id: str, entry: MemoryEntry, text: Text) -> None:
    attributes = ranking.memory_attributes(entry.created_at)
    index.put(tx, user_id, entry.id, text, user_id=user_id, attributes=attributes)
