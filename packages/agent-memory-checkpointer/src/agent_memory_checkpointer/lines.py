"""This process's runs on each thread, in order of arrival.

A run waits here for an earlier one that has not written yet, which the database cannot show.
"""

import threading
from typing import TYPE_CHECKING

from agent_memory import Database, after_fork

if TYPE_CHECKING:
    from .claims import Claim

Key = tuple[str, str]
"""A database's location and a thread's id."""


class _Lines:
    def __init__(self) -> None:
        self.after_fork()
        after_fork(self)

    def after_fork(self) -> None:
        self._lock = threading.RLock()  # The garbage collector may end a run at any point.
        self._lines: dict[Key, tuple[Claim, ...]] = {}

    def join(self, key: Key, claim: "Claim") -> tuple["Claim", ...]:
        """Returns those that are ahead of it."""
        with self._lock:
            ahead = self._lines.get(key, ())
            self._lines[key] = (*ahead, claim)
        return ahead

    def leave(self, key: Key, claim: "Claim") -> None:
        claim.is_starting = False
        with self._lock:
            if rest := tuple(other for other in self._lines.pop(key, ()) if other is not claim):
                self._lines[key] = rest

    def open_up(self, db: Database, thread_id: str) -> None:
        """A new run on a thread that was deleted need not wait for the old ones."""
        for claim in self._lines.get((db.location, thread_id), ()):
            claim.is_starting = False


_lines = _Lines()
join, leave, open_up = _lines.join, _lines.leave, _lines.open_up
