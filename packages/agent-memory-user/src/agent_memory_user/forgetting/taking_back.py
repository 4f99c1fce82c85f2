"""The one way in: whatever is forgotten, corrected, superseded, edited or erased ends here."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from agent_memory import Event, Transaction, clock
from agent_memory.sql import chunks, marks

from ..results import MemoryEntry
from ..service import UserMemoryService
from ..tables import additions, forgotten, memories, profiles, queue, sources, summary, turns
from ..tables.memories import OLDEST_FIRST, REQUEST
from ..tables.scope import GENERAL, owner
from . import lasting
from .hiding import lines_of
from .withdrawal import Withdrawal

Settings = list[tuple[str, object]]
"""Names, each with a value that a memory gave it."""


def take_back(service: UserMemoryService, plan: Withdrawal) -> int:
    """Reach turns, memories, additions, settings, summary and queue. Counts what it deletes."""
    tx, user_id = plan.tx, plan.user_id
    unset = _withhold(plan)
    if plan.is_asked_for:
        _make_it_last(plan)
    revived = _revive(plan) if plan.unsaid or plan.unsourced else []
    for memory_id, places in plan.unsourced.items():
        sources.drop(tx, user_id, memory_id, places)
    count = memories.delete(tx, service.memory_index, user_id, list(plan.deleted_memories))
    for memory_id in plan.deleted_memories:
        service.db.announce(tx, Event("memory_forgotten", user_id, memory_id))
    by_session = defaultdict(list)
    for turn_id, stored in plan.deleted_turns.items():
        by_session[stored.turn.session_id].append(turn_id)
    for session_id, turn_ids in by_session.items():
        count += turns.delete(tx, service.turn_index, user_id, session_id, turn_ids)
    if by_session:
        queue.schedule(tx, user_id)
    for memory_id in revived:
        _show_again(tx, user_id, memory_id)
    _take_out_settings(tx, user_id, unset)
    return count


def withhold(plan: Withdrawal) -> None:
    """The part of `take_back` that deletes nothing, and so needs no index."""
    _take_out_settings(plan.tx, plan.user_id, _withhold(plan))


def _withhold(plan: Withdrawal) -> Settings:
    tx, user_id, hidden = plan.tx, plan.user_id, plan.hidden.spans
    before = turns.by_id(tx, owner(user_id), hidden).values()
    turns.save_withheld(tx, user_id, (each.less(hidden[each.turn.id]) for each in before))
    lines = [] if plan.stays_in_threads else [*map(additions.of_turn, hidden)]
    for memory_id in plan.settled:
        memories.change(tx, user_id, memory_id, settled=1)
    for entry in plan.ended.values():
        memories.end(tx, user_id, entry, clock.now(), REQUEST)
        memories.change(tx, user_id, entry.id, proposed_to=None, settled=1)
        if entry.superseded_at:
            _mark_as_asked_for(tx, user_id, entry)
        lines.append(additions.of_memory(entry.id))
    gone = [*plan.ended.values(), *plan.deleted_memories.values()]
    reworded, unset = _unset(tx, user_id, gone)
    additions.take_out(tx, user_id, lines + reworded)
    if plan.summary is not None:
        summary.cut(tx, user_id, plan.summary)
    return unset


def _take_out_settings(tx: Transaction, user_id: str, unset: Settings) -> None:
    """A line stays if an older memory has brought the same value back."""
    if unset:
        now = profiles.settings(tx, user_id)
        names = {name for name, value in unset if now.get(name) != value}
        additions.take_out(tx, user_id, lines_of(names))


def _make_it_last(plan: Withdrawal) -> None:
    """Neither a history that is sent again nor a restore may bring it back."""
    for stored in plan.deleted_turns.values():
        forgotten.add(plan.tx, plan.user_id, stored.turn.session_id, [stored.turn])
    hidden = plan.hidden.spans.items()
    done = [
        *((lasting.DELETED_TURN, each) for each in plan.deleted_turns),
        *((lasting.DELETED_MEMORY, each) for each in plan.deleted_memories),
        *((lasting.ENDED, each) for each in plan.ended),
        *((lasting.WITHHELD, turn_id, *span) for turn_id, spans in hidden for span in spans),
    ]
    lasting.add(plan.tx, plan.user_id, done)


def _mark_as_asked_for(tx: Transaction, user_id: str, entry: MemoryEntry) -> None:
    if not memories.notes_of(tx, user_id, entry.id).corrected:
        memories.change(tx, user_id, entry.id, ended_by=REQUEST)


def _unset(
    tx: Transaction, user_id: str, entries: Collection[MemoryEntry]
) -> tuple[list[str], Settings]:
    """Undo the settings that these memories made. Returns the records of their wordings, and those.

    An earlier wording was shown under the id of its memory, which may stay.
    """
    ids = [entry.id for entry in entries]
    notes = memories.notes(
        tx, user_id, [*ids, *(x.id for x in memories.wordings(tx, user_id, ids))]
    )
    for entry in entries:
        if entry.superseded_at is None and (made := notes[entry.id].sets):
            now = profiles.settings(tx, user_id)
            standing = [name for name, value in made.items() if now.get(name) == value]
            profiles.change_settings(tx, user_id, dict.fromkeys(standing))
    reworded = {each.version_of for each in notes.values() if each.corrected and each.version_of}
    settings = [made for each in notes.values() for made in each.sets.items()]
    return [*map(additions.of_memory, reworded)], settings


def _revive(plan: Withdrawal) -> list[str]:
    """Undo the endings that the unsaid turns caused. Returns the memories that hold again."""
    tx, user_id, doomed = plan.tx, plan.user_id, plan.deleted_memories
    notes = memories.notes(tx, user_id, doomed)
    asked_for = [entry for entry in doomed.values() if notes[entry.id].ended_by == REQUEST]
    changed = {entry.id: entry for entry in (*_ended_by(tx, user_id, plan.unsaid), *asked_for)}
    for entry in changed.values():
        _reopen(tx, user_id, entry)
    for memory_id in sorted(doomed, key=lambda each: doomed[each].created_at, reverse=True):
        if not notes[memory_id].corrected and (older := _hand_down(tx, user_id, memory_id)):
            changed[older.id] = older
    now = memories.by_id(tx, owner(user_id), changed.keys() - doomed.keys())
    return [entry.id for entry in now.values() if entry.superseded_at is None]


def _ended_by(tx: Transaction, user_id: str, turn_ids: Iterable[str]) -> list[MemoryEntry]:
    return [
        entry
        for some in chunks(turn_ids)
        for entry in memories.select(
            tx, owner(user_id), f"corrected = 0 AND ended_by IN ({marks(some)})", *some
        )
    ]


def _reopen(tx: Transaction, user_id: str, entry: MemoryEntry) -> None:
    """Let a memory last until its next version, if it has one."""
    successor = memories.notes_of(tx, user_id, entry.id).version_of
    later = memories.select(
        tx,
        owner(user_id),
        "corrected = 0 AND id <> ? AND (id = ? OR memory_key = ? AND agent = ? AND created_at >= ?)"
        f" ORDER BY {OLDEST_FIRST} LIMIT 1",
        *(
            entry.id,
            successor,
            entry.key,
            entry.agent or GENERAL,
            clock.micros(entry.superseded_at),
        ),
    )
    until = next((clock.micros(each.created_at) for each in later), None)
    memories.change(tx, user_id, entry.id, superseded_at=until, ended_by=None)


def _hand_down(tx: Transaction, user_id: str, memory_id: str) -> MemoryEntry | None:
    """Let the version that a memory superseded last for as long as that memory did."""
    entry = memories.by_id(tx, owner(user_id), [memory_id])[memory_id]
    versions = memories.versions(tx, user_id, entry)
    notes = memories.notes(tx, user_id, (each.id for each in versions))
    older = [
        each
        for each in versions
        if each.id != memory_id
        and not notes[each.id].corrected
        and (notes[each.id].version_of == memory_id or each.superseded_at == entry.created_at)
    ]
    if not older or notes[older[-1].id].ended_by == REQUEST:
        return None
    *oldest, last = older
    for each in oldest:
        if notes[each.id].version_of == memory_id:
            memories.change(tx, user_id, each.id, version_of=last.id)
    own, until = notes[memory_id], clock.micros(entry.superseded_at)
    memories.change(
        tx, user_id, last.id, superseded_at=until, ended_by=own.ended_by, version_of=own.version_of
    )
    return last


def _show_again(tx: Transaction, user_id: str, memory_id: str) -> None:
    hidden = turns.withheld_for(tx, user_id, memory_id)
    turns.save_withheld(tx, user_id, (each.less(lifting=memory_id) for each in hidden))
    made, now = memories.notes_of(tx, user_id, memory_id).sets, profiles.settings(tx, user_id)
    profiles.change_settings(tx, user_id, {k: v for k, v in made.items() if now.get(k) is None})
