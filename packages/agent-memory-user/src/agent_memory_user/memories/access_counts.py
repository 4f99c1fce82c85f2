"""Access counts, which a recall raises without waiting for the writer."""

import os
import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from agent_memory import Database, Transaction, clock
from agent_memory.sql import chunks, marks

from ..records import MemoryEntry

_KEPT_SECONDS = 60
_KEPT_COUNTS = 50_000

_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class _Reported(NamedTuple):
    total: int
    at: datetime
    kept_until: float


class Accesses:
    """Defers each count's write, and covers the gap with the totals it last reported.

    A reader takes the higher of that total and the stored one, so it need not know whether the
    write has landed, and nothing is counted twice.
    """

    def __init__(self, db: Database) -> None:
        self._db = db
        self._reported: OrderedDict[tuple[str, str], _Reported] = OrderedDict()

    def seen(self, user_id: str, entries: Sequence[MemoryEntry]) -> list[MemoryEntry]:
        """The entries, with the accesses of this process that may not be stored yet."""
        now = time.monotonic()
        return [self._caught_up(user_id, entry, now) for entry in entries]

    def _caught_up(self, user_id: str, entry: MemoryEntry, now: float) -> MemoryEntry:
        last = self._reported.get((user_id, entry.id))
        if last and last.total > entry.access_count and last.kept_until > now:
            return replace(entry, access_count=last.total, last_accessed=last.at)
        return entry

    def count(self, user_id: str, entries: Sequence[MemoryEntry]) -> list[MemoryEntry]:
        """The entries, each accessed once more."""
        if not entries:
            return []
        at, now = clock.now(), time.monotonic()
        with _lock:
            counted = [
                replace(entry, access_count=entry.access_count + 1, last_accessed=at)
                for entry in self.seen(user_id, entries)
            ]
            for entry in counted:
                self._reported[user_id, entry.id] = _Reported(
                    entry.access_count, at, now + _KEPT_SECONDS
                )
                self._reported.move_to_end((user_id, entry.id))
            while (
                len(self._reported) > _KEPT_COUNTS
                or next(iter(self._reported.values())).kept_until < now
            ):
                self._reported.popitem(last=False)
        ids = [entry.id for entry in entries]
        self._db.defer(lambda tx: _store(tx, user_id, ids, at))
        return counted

    def drop(self, user_id: str) -> None:
        with _lock:
            for key in [key for key in self._reported if key[0] == user_id]:
                del self._reported[key]


def _store(tx: Transaction, user_id: str, ids: list[str], at: datetime) -> None:
    for page in chunks(ids):
        tx.execute(
            "UPDATE user_memories SET access_count = access_count + 1, last_accessed = ?"
            f" WHERE user_id = ? AND id IN ({marks(page)})",
            (clock.micros(at), user_id, *page),
        )
