"""Storing and changing one memory, within the user's limits."""

from collections.abc import Mapping, Sequence
from typing import Any

from agent_memory import Event, InvalidInput, Text, Transaction
from agent_memory.limits import parsed

from ..inputs import Changes, NewMemory
from ..results import MemoryEntry
from ..service import UserMemoryService
from ..tables import memories
from ..tables.scope import Scope
from . import add, change, retention
from .add import Added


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


async def remember(service: UserMemoryService, user_id: str, new: NewMemory) -> Added:
    text = await service.memory_index.aprepare(add.searchable(new))
    added = await service.db.awrite(lambda tx: store(tx, service, user_id, new, text), user_id)
    await add_vectors(service, user_id, [added])
    return added


async def update(
    service: UserMemoryService,
    scope: Scope,
    memory_id: str,
    given: Mapping[str, Any],
    *,
    reread: object = None,
) -> MemoryEntry:
    """Change these fields of a memory."""
    user_id, valid = scope.user_id, parsed(Changes, given)
    changes = {name: getattr(valid, name) for name in given}

    def write(tx: Transaction) -> MemoryEntry:
        if (old := memories.get(tx, scope, memory_id)) is None:
            raise InvalidInput("The user has no memory with that id. Nothing was changed.")
        entry = change.update(tx, service.memory_index, user_id, old, changes)
        _stored(tx, service, user_id, entry)
        return entry

    entry = await service.db.awrite(write, user_id)
    await service.memory_index.areindex(user_id, [entry.id])
    return entry


async def add_vectors(service: UserMemoryService, user_id: str, added: Sequence[Added]) -> None:
    """Finish, after the commit, what merging left for the embedder."""
    if ids := [each.entry.id for each in added if each.lacks_vector]:
        await service.memory_index.areindex(user_id, ids)


def _stored(tx: Transaction, service: UserMemoryService, user_id: str, entry: MemoryEntry) -> None:
    retention.trim_versions(tx, service.memory_index, user_id, entry, service.settings.max_versions)
    service.db.announce(tx, Event("memory_stored", user_id, entry.id))
