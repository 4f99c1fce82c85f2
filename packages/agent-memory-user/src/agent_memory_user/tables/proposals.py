"""Memories that their user has proposed for a shared id.

A proposal is a mark on the user's own memory, so whatever ends or deletes that withdraws it.
"""

from agent_memory import Transaction

from ..results import MemoryEntry
from . import memories
from .scope import owner


def waiting(
    tx: Transaction, shared_id: str, memory_id: str | None = None
) -> list[tuple[str, MemoryEntry]]:
    """Each proposal, or the one with that id, beside its user. The oldest is first."""
    true, times = memories.true_at()
    rows = tx.execute(
        f"SELECT user_id, id FROM user_memories WHERE proposed_to = ? AND {true}"
        " ORDER BY created_at, id",
        (shared_id, *times),
    ).fetchall()
    return [
        (user_id, entry)
        for user_id, found in rows
        if memory_id in (None, found) and (entry := memories.get(tx, owner(user_id), found))
    ]


def withdraw_all(tx: Transaction, shared_id: str) -> None:
    tx.execute("UPDATE user_memories SET proposed_to = NULL WHERE proposed_to = ?", (shared_id,))
