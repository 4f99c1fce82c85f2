"""Storing and changing one memory, within the user's limits."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, Literal, TypeVar

from agent_memory import Event, InvalidInput, Text, Transaction, clock
from agent_memory.limits import parsed

from .. import forgetting
from ..forgetting import Withdrawal
from ..inputs import Changes, NewMemory
from ..language.lessons import Lesson
from ..results import MemoryEntry
from ..service import UserMemoryService
from ..tables import memories, profiles
from ..tables.scope import Scope, owner
from . import add, change, retention
from .add import Added
from .change import Rewording

T = TypeVar("T")


def store(
    tx: Transaction, service: UserMemoryService, user_id: str, new: NewMemory, text: Text
) -> Added:
    """Add a memory, and keep the user within their limits."""
    added = add.add(tx, service.memory_index, user_id, new, text)
    if added.is_new:
        cap = service.settings.max_memories_per_user
        retention.evict(tx, service.memory_index, user_id, cap, newcomer=added.entry.id)
    _stored(tx, service, user_id, added.entry)
    return added


async def remember(service: UserMemoryService, user_id: str, given: NewMemory) -> Added:
    new = add.marked(given, service.languages)
    text = await service.memory_index.aprepare(add.searchable(new))

    def write(tx: Transaction) -> Added:
        if new.source and new.source.turn_id:
            forgetting.require_on_record(tx, user_id, new.source.turn_id, new.content)
        return store(tx, service, user_id, new, text)

    added = await service.db.awrite(write, user_id)
    if added.entry.key or added.entry.superseded_at or added.lacks_vector:
        await add_vectors(service, user_id, [added])
    return added


async def update(
    service: UserMemoryService,
    scope: Scope,
    memory_id: str,
    given: Mapping[str, Any],
    *,
    reread: Callable[[str], Lesson],
    by: Literal["api", "tool"] = "api",
) -> MemoryEntry:
    """Change these fields of a memory."""
    user_id, valid = scope.user_id, parsed(Changes, given)
    changes = {name: getattr(valid, name) for name in given}
    search, lesson = forgetting.search_of(service, user_id), cache(reread)

    def plan(tx: Transaction) -> tuple[MemoryEntry, Rewording, Withdrawal]:
        if (old := memories.get(tx, scope, memory_id)) is None:
            raise InvalidInput("The user has no memory with that id. Nothing was changed.")
        forgetting.require_own(scope, old.agent)
        content, withdrawal = (
            changes.get("content", old.content),
            Withdrawal(tx, search, scope.agent),
        )
        if add.digest(content) != add.digest(old.content):
            withdrawal.correct(old, content)
        return old, Rewording(lesson(old.content), lesson(content), by), withdrawal

    def write(tx: Transaction) -> MemoryEntry:
        old, rewording, withdrawal = plan(tx)
        entry = change.update(tx, service.memory_index, user_id, old, changes, rewording)
        forgetting.take_back(service, withdrawal)
        _stored(tx, service, user_id, entry)
        return entry

    with suppress(InvalidInput):  # The write says it, or else that the user was erased.
        await service.db.aread(plan)
    entry = await service.db.awrite(write, user_id)
    await service.memory_index.areindex(user_id, [entry.id])
    return entry


async def change_settings(
    service: UserMemoryService, user_id: str, change: Callable[[Transaction], T]
) -> T:
    """Run a write that changes the name or preferences. Memories that set another value end."""

    def write(tx: Transaction) -> T:
        result, now = change(tx), profiles.settings(tx, user_id)
        current = "sets IS NOT NULL AND superseded_at IS NULL"
        setters = {each.id: each for each in memories.select(tx, owner(user_id), current)}
        for memory_id, notes in memories.notes(tx, user_id, setters).items():
            if any(now.get(name) != value for name, value in notes.sets.items()):
                memories.end(tx, user_id, setters[memory_id], clock.now(), memories.SETTING)
        return result

    result = await service.db.awrite(write, user_id)
    await forgetting.settle(service, user_id)
    return result


async def add_vectors(service: UserMemoryService, user_id: str, added: Sequence[Added]) -> None:
    """After a commit, do what was left for the embedder, and withhold what told ended memories."""
    if ids := [each.entry.id for each in added if each.lacks_vector]:
        await service.memory_index.areindex(user_id, ids)
    await forgetting.settle(service, user_id)


def _stored(tx: Transaction, service: UserMemoryService, user_id: str, entry: MemoryEntry) -> None:
    retention.trim_versions(tx, service.memory_index, user_id, entry, service.settings.max_versions)
    service.db.announce(tx, Event("memory_stored", user_id, entry.id))
