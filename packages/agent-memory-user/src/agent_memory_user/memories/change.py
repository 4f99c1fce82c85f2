"""Correcting one memory. Its old wording stays as a version, which no model is shown."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from agent_memory import Index, InvalidInput, Transaction, clock
from agent_memory.limits import json_text

from .. import ids
from ..language.lessons import Lesson
from ..limits import MAX_JSON_BYTES
from ..results import MemoryEntry
from ..tables import memories, profiles, sources
from ..tables.memories import Notes
from ..tables.scope import Scope
from . import add


class Rewording(NamedTuple):
    """What the rules make of the old words and of the new, and who changes them."""

    was: Lesson
    now: Lesson
    by: str


def update(
    tx: Transaction,
    index: Index,
    user_id: str,
    old: MemoryEntry,
    changes: Mapping[str, Any],
    rewording: Rewording,
) -> MemoryEntry:
    new, notes = replace(old, **changes), memories.notes_of(tx, user_id, old.id)
    reworded = new.content != old.content
    if reworded and old.superseded_at and old.superseded_at <= clock.now():
        raise InvalidInput("That memory was superseded, so its content is history. Forget it.")
    if reworded:
        wording = replace(old, id=ids.new(), superseded_at=max(clock.now(), old.created_at))
        add.write(tx, user_id, wording, notes._replace(ended_by=rewording.by, proposed_to=None))
        add.link(tx, user_id, wording.id, old.id, corrected=True)
        sources.add(tx, user_id, wording.id, sources.of_memory(tx, user_id, old.id))
        new = replace(new, key=_key_after(tx, user_id, old, rewording))
        _move_settings(tx, user_id, old.id, notes.sets, rewording.now.sets)
    add.write(tx, user_id, new, Notes(stands_alone=reworded))
    # The extractor marks what no rule can read, and a correction of its words keeps that mark.
    stands = rewording.now.stands or (notes.stands and not rewording.was.stands)
    memories.change(tx, user_id, new.id, vital=int(stands))
    add.put_in_index(tx, index, user_id, new)
    return new


def _key_after(tx: Transaction, user_id: str, old: MemoryEntry, rewording: Rewording) -> str | None:
    """A key that the rules made of the old words, as `home`, must not outlive those words."""
    key, is_given = rewording.now.key, old.source and old.source.by == "api"
    if is_given or old.key in (None, key) or old.key != rewording.was.key:
        return old.key
    return None if key and add.latest(tx, Scope(user_id, old.agent), key) else key


def _move_settings(
    tx: Transaction, user_id: str, memory_id: str, old: Mapping[str, Any], new: Mapping[str, Any]
) -> None:
    """What the old words had set follows the new ones, unless it has been changed since."""
    if old:
        now = profiles.settings(tx, user_id)
        if standing := [name for name, value in old.items() if now.get(name) == value]:
            profiles.change_settings(tx, user_id, {**dict.fromkeys(standing), **new})
        sets = json_text(new, "The settings", MAX_JSON_BYTES) if new else None
        memories.change(tx, user_id, memory_id, sets=sets)
