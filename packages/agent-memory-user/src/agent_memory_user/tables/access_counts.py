"""Access counts, which a recall raises without waiting for the writer."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from cachetools import TTLCache

from agent_memory import Database, Transaction, after_fork, clock
from agent_memory.sql import chunks, marks

from ..results import MemoryEntry

_KEPT_SECONDS = 60
_KEPT_COUNTS = 50_000


class _Reported(NamedTuple):
    total: int
    at: datetime


class Accesses:
    """Defers each count's write, and covers the gap with the totals it last reported.

    A reader takes the higher of that total and the stored one, so it need not know whether the
    write has landed, and nothing is counted twice.
    """

    def __init__(self, db: Database) -> None:
        self._db = db
        self.after_fork()
        after_fork(self)

    def after_fork(self) -> None:
        self._lock = threading.RLock()
        self._reported: TTLCache[tuple[str, str], _Reported] = TTLCache(_KEPT_COUNTS, _KEPT_SECONDS)

    def seen(self, user_id: str, entries: Sequence[MemoryEntry]) -> list[MemoryEntry]:
        """The entries, with the accesses of this process that may not be stored yet."""
        with self._lock:
            return [self._caught_up(user_id, entry) for entry in entries]

    def _caught_up(self, user_id: str, entry: MemoryEntry) -> MemoryEntry:
        last = self._reported.get((user_id, entry.id))
        if last and last.total > entry.access_count:
            return replace(entry, access_count=last.total, last_accessed=last.at)
        return entry

    def count(self, user_id: str, entries: Sequence[MemoryEntry]) -> list[MemoryEntry]:
        """The entries, each accessed once more."""
        if not entries:
            return []
        at = clock.now()
        with self._lock:
            counted = [
                replace(entry, access_count=entry.access_count + 1, last_accessed=at)
                for entry in self.seen(user_id, entries)
            ]
            for entry in counted:
                self._reported[user_id, entry.id] = _Reported(entry.access_count, at)
        ids = [entry.id for entry in entries]
        self._db.defer(lambda tx: _store(tx, user_id, ids, at))
        return counted

    def drop(self, user_id: str) -> None:
        with self._lock:
            for key in [key for key in self._reported if key[0] == user_id]:
                self._reported.pop(key, None)


def _store(tx: Transaction, user_id: str, ids: list[str], at: datetime) -> None:
    for page in chunks(ids):
        tx.execute(
            "UPDATE user_memories SET access_count = access_count + 1, last_accessed = ?"
            f" WHERE user_id = ? AND id IN ({marks(page)})",
            (clock.micros(at), user_id, *page),
        )
