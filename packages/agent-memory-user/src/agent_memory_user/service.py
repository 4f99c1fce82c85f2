"""What all users' views of one database share."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from agent_memory import Database, Event, Text, Transaction, clock

from .inputs import NewMemory
from .learning.extractor import Extractor
from .learning.workers import Workers
from .memories import add, change, retention
from .memories.access_counts import Accesses
from .memories.add import Added
from .profiles import preferences
from .profiles import table as profiles
from .records import MemoryEntry
from .settings import UserMemorySettings


class UserMemoryService:
    """`memory.user_memory`. Applications reach it through `UserMemory(memory, user_id)`."""

    def __init__(self, db: Database, settings: UserMemorySettings) -> None:
        self.db = db
        self.settings = settings
        self.memory_index = db.index("user_memories")
        self.turn_index = db.index("user_turns")
        self.accesses = Accesses(db)
        model, instructions = settings.extractor, settings.extractor_instructions
        self.extractor = None if model is None else Extractor(model, instructions)
        self.workers = Workers()

    def chosen(self, tx: Transaction, user_id: str) -> dict[str, Any]:
        """The preferences that the operator or the user set."""
        return self.settings.default_preferences | profiles.own_preferences(tx, user_id)

    def zone(self, tx: Transaction, user_id: str) -> ZoneInfo:
        """The time zone in which this user's dates are read and shown."""
        return preferences.zone(self.chosen(tx, user_id))

    def unexpired(self, since: datetime | None = None) -> datetime | None:
        """`since`, or a later time if turns from then have expired and only wait for a sweep."""
        if not (days := self.settings.turn_ttl_days):
            return since
        oldest = clock.now() - timedelta(days=days)
        return max(since or oldest, oldest)

    def remember(self, tx: Transaction, user_id: str, new: NewMemory, text: Text) -> Added:
        """Add a memory, and keep the user within their limits."""
        added = add.add(tx, self.memory_index, user_id, new, text)
        if added.is_new:
            cap = self.settings.max_memories_per_user
            retention.evict(tx, self.memory_index, user_id, cap, newcomer=added.entry.id)
        self._stored(tx, user_id, added.entry)
        return added

    def update(
        self, tx: Transaction, user_id: str, old: MemoryEntry, changes: Mapping[str, Any]
    ) -> MemoryEntry:
        """Change these fields of a memory."""
        entry = change.update(tx, self.memory_index, user_id, old, changes)
        self._stored(tx, user_id, entry)
        return entry

    def _stored(self, tx: Transaction, user_id: str, entry: MemoryEntry) -> None:
        retention.trim_versions(tx, self.memory_index, user_id, entry, self.settings.max_versions)
        self.db.announce(tx, Event("memory_stored", user_id, entry.id))

    def forget(self, tx: Transaction, user_id: str, entry: MemoryEntry) -> None:
        """Delete a memory, with the name or preference that it set."""
        change.forget(tx, self.memory_index, user_id, entry)
        self.db.announce(tx, Event("memory_forgotten", user_id, entry.id))

    async def add_vectors(self, user_id: str, added: Sequence[Added]) -> None:
        """Finish, after the commit, what merging left for the embedder."""
        if ids := [each.entry.id for each in added if each.lacks_vector]:
            await self.memory_index.areindex(user_id, ids)
