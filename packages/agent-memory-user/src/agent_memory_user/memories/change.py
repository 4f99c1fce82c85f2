"""Correcting and forgetting one memory, and all that follows from it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from agent_memory import Index, InvalidInput, Transaction, clock

from .. import ids
from ..forgetting import unlearned, withholding
from ..results import MemoryEntry
from ..tables import additions, memories, profiles, sources, summary
from ..tables.scope import Scope, owner
from . import add


def update(
    tx: Transaction, index: Index, user_id: str, old: MemoryEntry, changes: Mapping[str, Any]
) -> MemoryEntry:
    """Change these fields. The old wording stays as a version, which no model is shown."""
    new = replace(old, **changes)
    reworded = new.content != old.content
    if reworded and old.superseded_at and old.superseded_at <= clock.now():
        raise InvalidInput("That memory was superseded, so its content is history. Forget it.")
    if reworded:
        wording = replace(old, id=ids.new(), superseded_at=max(clock.now(), old.created_at))
        add.write(tx, user_id, wording, stands_alone=stands_alone(tx, user_id, old.id))
        add.link(tx, user_id, wording.id, old.id, corrected=True)
        sources.add(tx, user_id, wording.id, sources.of_memory(tx, user_id, old.id))
        if add.digest(new.content) != add.digest(old.content):
            withhold(tx, user_id, [old])
            undo(tx, user_id, old, taking_out=False)
            new = replace(new, key=_key_after(tx, user_id, old, new.content))
    add.write(tx, user_id, new, stands_alone=reworded)
    add.put_in_index(tx, index, user_id, new)
    return new


def _key_after(tx: Transaction, user_id: str, old: MemoryEntry, content: str) -> str | None:
    """A key that the rules made of the old words, as `like:tea`, must not outlive those words."""
    subject = (old.key or "").partition(":")[2]
    if not subject or subject in content.casefold() or (old.source and old.source.by == "api"):
        return old.key
    from ..learning.rules import as_lesson  # Importing the rules compiles their patterns.

    if as_lesson(old.content).key != old.key:
        return old.key
    key = as_lesson(content).key
    taken = key and key != old.key and add.latest(tx, Scope(user_id, old.agent), key)
    return None if taken else key


def stands_alone(tx: Transaction, user_id: str, memory_id: str) -> bool:
    sql = "SELECT stands_alone FROM user_memories WHERE user_id = ? AND id = ?"
    return bool(tx.execute(sql, (user_id, memory_id)).fetchone()[0])


def forget(tx: Transaction, index: Index, user_id: str, entry: MemoryEntry) -> None:
    """Delete a memory, and keep every sentence that states it from every model."""
    touched = withhold(tx, user_id, [entry, *memories.wordings(tx, user_id, [entry.id])])
    additions.take_out(tx, user_id, map(additions.of_turn, touched))
    undo(tx, user_id, entry)
    memories.delete(tx, index, user_id, [entry.id])


def withhold(tx: Transaction, user_id: str, entries: Sequence[MemoryEntry]) -> list[str]:
    """Withhold the sentences behind wordings of one memory. Returns the ids of their turns."""
    touched = []
    for entry in entries:
        touched += add.withhold_sources(tx, user_id, entry)
    # A general memory may have been repeated by any agent, and an agent's own only by that agent.
    scope = Scope(user_id, entries[0].agent) if entries[0].agent else owner(user_id)
    unlearned.forget(tx, scope, entries[0].content)
    summary.drop(tx, user_id)
    return touched + withholding.everywhere(tx, scope, [entry.content for entry in entries])


def undo(tx: Transaction, user_id: str, entry: MemoryEntry, *, taking_out: bool = True) -> None:
    """Clear the name and preferences that were learned with this memory, if they still stand."""
    profile = profiles.load(tx, user_id)
    if profile is None or entry.agent or not entry.key:
        return
    undone, current = [], entry.superseded_at is None
    if entry.key == "name" and profile.name and profile.name.lower() in entry.content.lower():
        undone.append(additions.NAME)
        if current:
            profiles.save(tx, user_id, name=None)
    if current and (set_by := preferences_set_by(entry)):
        own = profiles.own_preferences(tx, user_id)
        standing = [name for name, value in set_by.items() if own.get(name) == value]
        profiles.change_preferences(tx, user_id, dict.fromkeys(standing))
        undone += map(additions.of_preference, standing)
    if taking_out:
        additions.take_out(tx, user_id, undone)


def preferences_set_by(entry: MemoryEntry) -> Mapping[str, object]:
    if entry.key != "timezone" and not (entry.key or "").startswith("answers:"):
        return {}
    from ..learning.rules import by_rules  # Importing the rules compiles their patterns.

    return by_rules(entry.content).preferences
