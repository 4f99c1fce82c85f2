"""Writes that go on after their callers were cancelled, and that later writes must not overtake."""

import asyncio
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from ._concurrency import after_fork

Caller = tuple[Collection[str], asyncio.Future[Any]]
"""What a caller changes, and the future that it awaits, which is cancelled with it."""


class Stragglers:
    """A write may have several callers. It straggles only for the subjects of the cancelled."""

    def __init__(self) -> None:
        self.after_fork()
        after_fork(self)

    def after_fork(self) -> None:
        self._running: dict[Future[None], Sequence[Caller]] = {}

    @contextmanager
    def running(self, callers: Sequence[Caller]) -> Iterator[None]:
        """Around a write, on its own thread, since the callers' loop may be waiting for it.

        Leave out those who are cancelled only inside the block: then a later write either finds
        this one here, or has nothing to fear from it.
        """
        ended: Future[None] = Future()
        ended.set_running_or_notify_cancel()
        self._running[ended] = callers
        try:
            yield
        finally:
            self._running.pop(ended, None)
            ended.set_result(None)

    def ahead(self, subjects: Collection[str] | None = None) -> list[Future[None]]:
        """The ends of the cancelled writes with any of these subjects, or of all."""
        if not self._running:
            return []
        return [
            ended
            for ended, callers in self._running.copy().items()
            if any(
                waiter.cancelled() and (subjects is None or any(one in subjects for one in theirs))
                for theirs, waiter in callers
            )
        ]

    def outlast(self, subjects: Collection[str] | None = None) -> None:
        for ended in self.ahead(subjects):
            ended.result()

    async def aoutlast(self, subjects: Collection[str]) -> None:
        for ended in self.ahead(subjects):
            await asyncio.wrap_future(ended)
