"""The work on one scope's memories that `UserMemory` and the tools share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from agent_memory import Text, Transaction
from agent_memory.limits import checked_id, checked_text, parsed
from agent_memory.telemetry import span

from .inputs import NewMemory, Selection
from .limits import MAX_QUERY
from .memories import operations
from .recall import search_memories
from .results import MemoryEntry
from .service import UserMemoryService
from .tables import memories
from .tables.scope import Scope


@dataclass(frozen=True)
class View:
    service: UserMemoryService
    scope: Scope

    async def query(self, query: str | None) -> Text:
        text = checked_text("" if query is None else query, "The query", MAX_QUERY)
        return await self.service.memory_index.aprepare(text, query=True)

    async def remember(self, new: NewMemory) -> str:
        with span("upsert_memory", "remember"):
            return (await operations.remember(self.service, self.scope.user_id, new)).entry.id

    async def recall(self, query: Text, selection: Mapping[str, Any]) -> list[MemoryEntry]:
        service, scope, wanted = self.service, self.scope, parsed(Selection, selection)

        def read(tx: Transaction) -> list[MemoryEntry]:
            if not query:
                return memories.listed(tx, scope, wanted, memories.BY_IMPORTANCE)
            zone = service.zone(tx, scope.user_id)
            return search_memories.matching(tx, service.memory_index, scope, query, zone, wanted)

        with span("search_memory", "recall") as counts:
            found = await service.db.aread(read)
            counts["memories"] = len(found)
        return service.accesses.count(scope.user_id, found)

    async def get(self, memory_id: str) -> MemoryEntry | None:
        entry = await self.service.db.aread(lambda tx: self.find(tx, memory_id))
        return entry and self.service.accesses.seen(self.scope.user_id, [entry])[0]

    def find(self, tx: Transaction, memory_id: str) -> MemoryEntry | None:
        if memory_id == "":
            return None
        return memories.get(tx, self.scope, checked_id(memory_id, "The memory's id"))

    async def update(self, memory_id: str, given: Mapping[str, Any]) -> MemoryEntry:
        with span("upsert_memory", "update"):
            entry = await operations.update(self.service, self.scope, checked_id(memory_id), given)
        return self.service.accesses.seen(self.scope.user_id, [entry])[0]
