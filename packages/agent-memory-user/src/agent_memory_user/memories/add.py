"""Adding a memory: a repeat merges, and a key's versions form one line in time."""

import hashlib
import json
import unicodedata
from dataclasses import fields, replace
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from agent_memory import Index, Text, Transaction, clock
from agent_memory.limits import checked
from agent_memory.sql import marks

from .. import ids
from ..inputs import Labels, NewMemory, Values
from ..language import Languages
from ..limits import MAX_TAGS
from ..results import MemoryEntry
from ..tables import documents, memories, sources
from ..tables.memories import NEWEST_FIRST, OLDEST_FIRST, UNEXPIRED, Notes
from ..tables.scope import GENERAL, Scope

_encode = json.JSONEncoder(ensure_ascii=False).encode

_FAST_CLOCK = timedelta(minutes=10)
"""A version that begins later than this was dated on purpose."""

_SHARED_FIELDS = [field.name for field in fields(MemoryEntry) if field.name != "score"]
_CHANGING = """digest content category importance tags metadata memory_key access_count
    created_at last_accessed expires_at"""
_NOTES = "vital, stands_alone, sets, proposed_to, ended_by"
_UPSERT = (
    f"INSERT INTO user_memories AS m (user_id, digest, {_NOTES}, {memories.COLUMNS})"
    f" VALUES ({marks(range(23))}) ON CONFLICT (user_id, id) DO UPDATE SET "
    + "".join(f"{column} = excluded.{column}, " for column in _CHANGING.split())
    + "vital = m.vital | excluded.vital, stands_alone = m.stands_alone | excluded.stands_alone,"
    " sets = COALESCE(excluded.sets, m.sets),"
    " proposed_to = COALESCE(excluded.proposed_to, m.proposed_to)"
)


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
    return documents.memory_text(memory.content, memory.tags)


def marked(new: NewMemory, languages: Languages) -> NewMemory:
    """With `stands` set from its words, for a memory that nothing has read yet."""
    text = searchable(new)
    stands = any(grammar.stands(text) for grammar in languages.grammars)
    return new.model_copy(update={"stands": True}) if stands else new


def add(tx: Transaction, index: Index, user_id: str, new: NewMemory, text: Text) -> Added:
    """Store `new`, whose `searchable` form was prepared as `text`."""
    now, scope = clock.now(), Scope(user_id, new.agent)
    given = {name: getattr(new, name) for name in _SHARED_FIELDS}
    entry = MemoryEntry(**{**given, "id": new.id or ids.new(), "created_at": new.created_at or now})
    before = after = twin = None
    if entry.superseded_at is None:
        if entry.key is not None:
            if new.created_at is None:
                _settle(tx, scope, entry.key, now)
            before = _nearest(tx, scope, entry.key, "<=", entry.created_at)
            after = _nearest(tx, scope, entry.key, ">", entry.created_at)
        if after:
            entry = replace(entry, superseded_at=after.created_at)
        if _lasts(entry.expires_at, now):
            twin = _twin(tx, scope, entry, before, after, now)
    stored = _merged(twin, entry, imported=new.id is not None) if twin else entry
    if before and before is not twin:
        if _is_learned(new) and _lasts(before.superseded_at, entry.created_at):
            stored = inheriting(stored, before)
        by = new.source.turn_id if new.source else None
        memories.end(tx, user_id, before, entry.created_at, by)
        stored = replace(stored, created_at=entry.created_at)  # A twin joins the key's line here.
    in_a_session = new.source is not None and new.source.session_id is not None
    alone = not in_a_session if new.stands_alone is None else new.stands_alone
    write(tx, user_id, stored, Notes(new.stands, alone, new.sets, new.proposed_to))
    sources.add(tx, user_id, stored.id, new.said_in or filter(None, [new.source]))
    if new.corrected or stored == (twin and replace(twin, last_accessed=stored.last_accessed)):
        return Added(stored, is_new=twin is None)
    as_prepared = searchable(stored) == text.text
    put_in_index(tx, index, user_id, stored, text if as_prepared else None)
    return Added(stored, is_new=twin is None, lacks_vector=not as_prepared)


def _is_learned(new: NewMemory) -> bool:
    return new.source is not None and new.source.by in ("rules", "extractor", "tool")


def inheriting(entry: MemoryEntry, old: MemoryEntry) -> MemoryEntry:
    """With what the application had noted on the memory that it takes the place of."""
    return replace(
        entry,
        tags=list(dict.fromkeys(old.tags + entry.tags))[:MAX_TAGS],
        metadata=old.metadata | entry.metadata,
        importance=old.importance,
    )


def link(
    tx: Transaction, user_id: str, old_id: str, new_id: str, *, corrected: bool = False
) -> None:
    """Make a memory, with its own earlier versions, an earlier version of another."""
    own = "UPDATE user_memories SET version_of = ?, corrected = ? WHERE user_id = ?"
    tx.execute(f"{own} AND id = ?", (new_id, int(corrected), user_id, old_id))
    tx.execute(f"{own} AND version_of = ? AND corrected = 0", (new_id, 0, user_id, old_id))


def successor_id(tx: Transaction, user_id: str, memory_id: str) -> str | None:
    sql = "SELECT version_of FROM user_memories WHERE user_id = ? AND id = ?"
    row = tx.execute(sql, (user_id, memory_id)).fetchone()
    return row[0] if row else None


def latest(tx: Transaction, scope: Scope, key: str) -> MemoryEntry | None:
    """The newest version of a key, of those that the scope wrote and that have begun."""
    return _nearest(tx, scope, key, "<=", clock.now() + _FAST_CLOCK)


def _settle(tx: Transaction, scope: Scope, key: str, now: datetime) -> None:
    """A version from a clock that ran ahead is older than one that is written now."""
    present, soon = clock.micros(now), clock.micros(now + _FAST_CLOCK)
    for column in ("created_at", "superseded_at"):
        tx.execute(
            f"UPDATE user_memories SET {column} = ? WHERE user_id = ? AND memory_key = ?"
            f" AND agent = ? AND {column} > ? AND {column} <= ?",
            (present, scope.user_id, key, scope.column, present, soon),
        )


def _lasts(until: datetime | None, at: datetime) -> bool:
    return until is None or until > at


def _nearest(
    tx: Transaction, scope: Scope, key: str, side: Literal["<=", ">"], at: datetime
) -> MemoryEntry | None:
    """The version of a key that is next to `at` on that side."""
    order = OLDEST_FIRST if side == ">" else NEWEST_FIRST
    rest = f"memory_key = ? AND created_at {side} ? AND agent = ? AND corrected = 0"
    params = key, clock.micros(at), scope.column
    return next(memories.select(tx, scope, f"{rest} ORDER BY {order} LIMIT 1", *params), None)


def _twin(
    tx: Transaction,
    scope: Scope,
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
    found = memories.select(
        tx,
        scope,
        f"agent = ? AND {UNEXPIRED}{keyless} AND id IN (SELECT id FROM user_memories"
        " WHERE user_id = ? AND superseded_at IS NULL AND digest = ?)",
        *(scope.column, clock.micros(now), scope.user_id, same),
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


def write(tx: Transaction, user_id: str, entry: MemoryEntry, notes: Notes) -> None:
    """Store an entry, or its changes. Its first source stays, and `notes` add to what it has."""
    times = (entry.created_at, entry.last_accessed, entry.expires_at, entry.superseded_at)
    source = entry.source
    row = (
        *(user_id, digest(entry.content), int(notes.stands), int(notes.stands_alone)),
        *(_encode(notes.sets) if notes.sets else None, notes.proposed_to, notes.ended_by),
        *(entry.id, entry.content, entry.category, entry.importance),
        *(_encode(entry.tags), _encode(entry.metadata), entry.key, entry.access_count),
        *(clock.micros(at) for at in times),
        entry.agent or GENERAL,
        *((source.by, source.session_id, source.turn_id) if source else (None,) * 3),
    )
    tx.execute(_UPSERT, row)


def put_in_index(
    tx: Transaction, index: Index, user_id: str, entry: MemoryEntry, text: Text | None = None
) -> None:
    """With no `text` it lacks a vector for now, since no model may run inside a transaction."""
    attributes = documents.memory_attributes(entry.created_at)
    prepared = index.prepare(searchable(entry)) if text is None else text
    index.put(tx, user_id, entry.id, prepared, user_id=user_id, attributes=attributes)
