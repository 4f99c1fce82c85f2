"""What applications call."""

from dataclasses import replace
from datetime import UTC, datetime

from agent_memory import Database, Index, Transaction, blocking
from agent_memory.limits import checked_id

from . import table
from .pattern import Pattern, new_pattern
from .settings import Settings


class SqlPatterns:
    """`memory.sql_patterns`: each user's questions, with the SQL that answered them."""

    def __init__(self, db: Database, index: Index, settings: Settings) -> None:
        self._db = db
        self._index = index
        self._settings = settings

    async def arecord(self, user_id: str | int, question: str, sql: str) -> Pattern:
        """Keep SQL that worked. For a question that is known, it replaces the earlier SQL."""
        user, new = checked_id(user_id), new_pattern(question, sql, 1, datetime.now(UTC))
        text = await self._index.aprepare(new.question)

        def store(tx: Transaction) -> Pattern:
            known = table.get(tx, user, new.id)
            pattern = replace(new, uses=known.uses + 1) if known else new
            table.put(tx, self._index, user, pattern, text)
            if keep := self._settings.max_patterns_per_user:
                table.delete(tx, self._index, table.surplus(tx, user, keep))
            return pattern

        return await self._db.awrite(store, user_id=user)

    async def anearest(self, user_id: str | int, question: str, limit: int = 5) -> list[Pattern]:
        """The patterns whose questions are most like this one, best first."""
        user, query = checked_id(user_id), await self._index.aprepare(question, query=True)
        return await self._db.aread(lambda tx: table.nearest(tx, self._index, user, query, limit))

    async def aall(self, user_id: str | int) -> list[Pattern]:
        """The user's patterns, the last recorded first."""
        user = checked_id(user_id)
        return await self._db.aread(lambda tx: table.of_user(tx, user))

    async def aforget(self, user_id: str | int, pattern_id: str) -> bool:
        """Delete a pattern. False for an id that is not this user's."""
        key = checked_id(user_id), checked_id(pattern_id, "The id of a pattern")
        return await self._db.awrite(lambda tx: table.delete(tx, self._index, [key])) > 0

    record = blocking(arecord)
    nearest = blocking(anearest)
    all = blocking(aall)
    forget = blocking(aforget)
