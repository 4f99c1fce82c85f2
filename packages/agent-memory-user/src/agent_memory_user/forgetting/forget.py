"""Forgetting one record."""

from collections.abc import Collection

from agent_memory import Event, Transaction

from ..service import UserMemoryService
from ..tables import forgotten, memories, turns
from ..tables.scope import Scope, owner
from . import withholding


async def forget(
    service: UserMemoryService, scope: Scope, record_id: str, *, asked_in: str | None = None
) -> bool:
    """Delete a memory. `asked_in` is the turn that asked for it. False if there is none."""
    from ..memories import change

    user_id = scope.user_id

    def write(tx: Transaction) -> bool:
        if (entry := memories.get(tx, scope, record_id)) is None:
            found = turns.by_id(tx, scope, [record_id])
            for stored in found.values():
                session_id = stored.turn.session_id
                forgotten.add(tx, user_id, session_id, [stored.turn])
                turns.delete(tx, service.turn_index, user_id, session_id, [record_id])
            return bool(found)
        if asked_in:
            withholding.from_request(tx, user_id, entry.content, asked_in)
        change.forget(tx, service.memory_index, user_id, entry)
        service.db.announce(tx, Event("memory_forgotten", user_id, entry.id))
        return True

    # An erased user has nothing to forget, which is an answer and no error.
    return await service.db.awrite(write, subject=user_id)


async def unsay(service: UserMemoryService, user_id: str, turn_ids: Collection[str]) -> None:
    """Make it as if these turns had never been said."""

    def write(tx: Transaction) -> None:
        for turn_id, stored in turns.by_id(tx, owner(user_id), turn_ids).items():
            turns.delete(tx, service.turn_index, user_id, stored.turn.session_id, [turn_id])

    await service.db.awrite(write, user_id)


async def clear(service: UserMemoryService, user_id: str) -> None:
    """Delete a user's memories, turns, profile and preferences."""
    from . import erasure

    await service.db.awrite(lambda tx: erasure.user(tx, service, user_id), user_id)
