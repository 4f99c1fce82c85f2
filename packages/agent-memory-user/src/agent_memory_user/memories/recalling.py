"""Recalling memories, which counts as a use of them."""

from collections.abc import Mapping
from typing import Any

from agent_memory import Text, Transaction
from agent_memory.limits import checked_text, parsed
from agent_memory.telemetry import span

from ..inputs import Selection
from ..limits import MAX_QUERY
from ..recall import search_memories
from ..results import MemoryEntry
from ..service import UserMemoryService
from ..tables import memories
from ..tables.scope import Scope


async def query(service: UserMemoryService, given: str | None) -> Text:
    text = checked_text("" if given is None else given, "The query", MAX_QUERY)
    return await service.memory_index.aprepare(text, query=True)


async def recall(
    service: UserMemoryService, scope: Scope, text: Text, selection: Mapping[str, Any]
) -> list[MemoryEntry]:
    """The best matches or, for an empty text, the most important."""
    wanted = parsed(Selection, selection)

    def read(tx: Transaction) -> list[MemoryEntry]:
        if not text:
            return memories.listed(tx, scope, wanted, memories.BY_IMPORTANCE)
        zone = service.zone(tx, scope.user_id)
        return search_memories.matching(
            tx, service.memory_index, scope, text, zone, wanted, service.languages
        )

    with span("search_memory", "recall") as counts:
        found = await service.db.aread(read)
        counts["memories"] = len(found)
    return service.accesses.count(scope.user_id, found)
