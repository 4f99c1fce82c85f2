"""What all users' views of one database share."""

from collections.abc import Sequence
from typing import Any
from zoneinfo import ZoneInfo

from agent_memory import Database, Text, Transaction

from .inputs import NewMemory
from .learning import Extractor
from .memories import add, retention
from .memories import table as memories
from .memories.access_counts import Accesses
from .memories.add import Added
from .profiles import preferences
from .profiles import table as profiles
from .settings import UserMemorySettings


class UserMemoryService:
    """`memory.user_memory`. Applications reach it through `UserMemory(memory, user_id)`."""

    def __init__(self, db: Database, settings: UserMemorySettings) -> None:
        self.db = db
        self.settings = settings
        self.memory_index = db.index("user_memories")
        self.turn_index = db.index("user_turns")
        self.accesses = Accesses(db)
        self.extractor = None if settings.extractor is None else Extractor(settings.extractor)

    def chosen(self, tx: Transaction, user_id: str) -> dict[str, Any]:
        """The preferences that the operator or the user set."""
        return self.settings.default_preferences | profiles.own_preferences(tx, user_id)

    def zone(self, tx: Transaction, user_id: str) -> ZoneInfo:
        """The time zone in which this user's dates are read and shown."""
        return preferences.zone(self.chosen(tx, user_id))

    def remember(self, tx: Transaction, user_id: str, new: NewMemory, text: Text) -> Added:
        """Add a memory, and keep the user within their limit."""
        added = add.add(tx, self.memory_index, user_id, new, text)
        if added.is_new:
            cap = self.settings.max_memories_per_user
            retention.evict(tx, self.memory_index, user_id, cap, newcomer=added.entry.id)
        return added

    def forget(self, tx: Transaction, user_id: str, memory_id: str) -> bool:
        """Delete a memory, and the profile's name with the memory that it was learned from."""
        entry = memories.get(tx, user_id, memory_id)
        if entry is None:
            return False
        memories.delete(tx, self.memory_index, user_id, [memory_id])
        profile = profiles.load(tx, user_id) if entry.key == "name" else None
        if profile and profile.name and profile.name in entry.content and not entry.superseded_at:
            profiles.save(tx, user_id, name=None)
        return True

    async def add_vectors(self, user_id: str, added: Sequence[Added]) -> None:
        """Finish, after the commit, what merging left for the embedder."""
        if ids := [each.entry.id for each in added if each.lacks_vector]:
            await self.memory_index.areindex(user_id, ids)
