"""What all users' views of one database share."""

from __future__ import annotations

from datetime import datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from agent_memory import AgentMemory, Database, Transaction, clock

from . import preferences
from .language import Language, Languages
from .settings import UserMemorySettings
from .tables import profiles
from .tables.access_counts import Accesses

if TYPE_CHECKING:
    from .learning.extractor import Extractor
    from .learning.workers import Workers


class UserMemoryService:
    """`memory.user_memory`. Applications reach it through `UserMemory(memory, user_id)`."""

    def __init__(
        self,
        memory: AgentMemory,
        db: Database,
        settings: UserMemorySettings,
        extractor: Extractor | None,
        workers: Workers,
    ) -> None:
        self.memory, self.db, self.settings = memory, db, settings
        self.memory_index = db.index("user_memories")
        self.turn_index = db.index("user_turns")
        self.accesses = Accesses(db)
        self.extractor, self.workers = extractor, workers
        self._languages_hook = memory.plugins.hook.user_memory_languages

    @property
    def languages(self) -> Languages:
        """Those of the enabled plugins. The same object for as long as they are the same."""
        answers = self._languages_hook()
        return _languages(*(language for answer in answers for language in answer))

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


@lru_cache(maxsize=8)
def _languages(*languages: Language) -> Languages:
    # Forgetting goes on while the plugin is disabled, and its own hook is then silent.
    from .language.built_in import BUILT_IN

    return Languages((*languages, *BUILT_IN))
