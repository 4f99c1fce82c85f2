"""Accepting and refusing what users have proposed for a shared id."""

from agent_memory import InvalidInput, Transaction

from ..inputs import NewMemory
from ..results import MemoryEntry, Source
from ..service import UserMemoryService
from ..tables import memories, proposals
from . import add, operations


async def accept(service: UserMemoryService, shared_id: str, proposal_id: str) -> MemoryEntry:
    """The shared id gets a copy that names no user, turn or key of theirs."""
    waiting = await service.db.aread(lambda tx: proposals.waiting(tx, shared_id, proposal_id))
    if not waiting:
        raise InvalidInput("No proposal with that id waits. Nothing was changed.")
    user_id, entry = waiting[0]
    kept = ("content", "category", "importance", "agent", "expires_at")
    new = NewMemory(**{name: getattr(entry, name) for name in kept}, source=Source("api"))
    text = await service.memory_index.aprepare(add.searchable(new))

    def write(tx: Transaction) -> add.Added:
        now = proposals.waiting(tx, shared_id, proposal_id)
        if not now or now[0][1].content != entry.content:
            raise InvalidInput("That proposal has just been changed or withdrawn. Look again.")
        memories.change(tx, user_id, proposal_id, proposed_to=None)
        return operations.store(tx, service, shared_id, new, text)

    added = await service.db.awrite(write, shared_id)
    await operations.add_vectors(service, shared_id, [added])
    return added.entry


async def refuse(service: UserMemoryService, shared_id: str, proposal_id: str) -> bool:
    """The user keeps their own memory. False if no such proposal waits."""

    def write(tx: Transaction) -> bool:
        waiting = proposals.waiting(tx, shared_id, proposal_id)
        for user_id, _ in waiting:
            memories.change(tx, user_id, proposal_id, proposed_to=None)
        return bool(waiting)

    return await service.db.awrite(write, subject=shared_id)
