"""Forgetting one record."""

from agent_memory import Event, Transaction

from ..memories import change
from ..service import UserMemoryService
from ..tables import memories
from ..tables.scope import Scope
from . import withholding


async def forget(
    service: UserMemoryService, scope: Scope, record_id: str, *, asked_in: str | None = None
) -> bool:
    """Delete a memory. `asked_in` is the turn that asked for it. False if there is none."""
    user_id = scope.user_id

    def write(tx: Transaction) -> bool:
        if (entry := memories.get(tx, scope, record_id)) is None:
            return False
        if asked_in:
            withholding.from_request(tx, user_id, entry.content, asked_in)
        change.forget(tx, service.memory_index, user_id, entry)
        service.db.announce(tx, Event("memory_forgotten", user_id, entry.id))
        return True

    # An erased user has nothing to forget, which is an answer and no error.
    return await service.db.awrite(write, subject=user_id)
