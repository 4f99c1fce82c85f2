"""Writes that go on after their callers were cancelled, and that later writes must not overtake."""

import asyncio
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class Write:
    """`waiter` is the future that an async caller awaits, which is cancelled with the caller."""

    def __init__(self, subject: str | None) -> None:
        self.subject = subject
        self.waiter: asyncio.Future[Any] | None = None
        self.ended = threading.Event()
        self._pid = os.getpid()

    @property
    def cancelled(self) -> bool:
        # In a forked child, the parent's writes never end.
        return self.waiter is not None and self.waiter.cancelled() and self._pid == os.getpid()


class Stragglers:
    def __init__(self) -> None:
        self._running: set[Write] = set()

    @contextmanager
    def behind(self, write: Write) -> Iterator[None]:
        """Run a write after the stragglers with its subject, or not at all if it is cancelled."""
        self._running.add(write)
        try:
            ahead = [one for one in self._all() if one.subject and one.subject == write.subject]
            # Asked last: so a later write sees every one that goes on, and none wait in a circle.
            if write.cancelled:
                raise asyncio.CancelledError
            for straggler in ahead:
                straggler.ended.wait()
            yield
        finally:
            self._running.remove(write)
            write.ended.set()

    def wait(self) -> None:
        for straggler in self._all():
            straggler.ended.wait()

    def _all(self) -> list[Write]:
        return [write for write in self._running.copy() if write.cancelled]
