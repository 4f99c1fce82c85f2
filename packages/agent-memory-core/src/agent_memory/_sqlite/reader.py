"""Reads. Those that a loop asks for in one tick share a hand-over and a snapshot."""

import asyncio
import contextlib
import sqlite3
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from .._twins import Workers
from ..engine import Transaction
from .faults import explained
from .jobs import Job, announce
from .pool import Pool

T = TypeVar("T")

_PATIENCE = 0.01
"""Seconds that a slow read may hold up the others in its batch."""


class Reader:
    def __init__(self, path: Path, pool: Pool, workers: Workers) -> None:
        self._path = path
        self._pool = pool
        self._workers = workers
        self._gathering: dict[asyncio.AbstractEventLoop, deque[Job[Any]]] = {}

    def read(self, fn: Callable[[Transaction], T]) -> T:
        job = Job(fn)
        self._run(deque([job]), deque())
        return job.outcome()

    async def aread(self, fn: Callable[[Transaction], T]) -> T:
        loop = asyncio.get_running_loop()
        done = loop.create_future()
        job = Job(fn, done)
        if loop not in self._gathering:
            self._gathering[loop] = deque()
            loop.call_soon(lambda: self._dispatch(loop, self._gathering.pop(loop), deque()))
        self._gathering[loop].append(job)
        await done
        return job.outcome()

    def _dispatch(
        self, loop: asyncio.AbstractEventLoop, waiting: deque[Job[Any]], finished: deque[Job[Any]]
    ) -> None:
        """Start a worker on the batch, and another whenever it has been stuck for a while."""
        if not waiting:
            return
        if len(waiting) > 1 or finished:
            loop.call_later(_PATIENCE, self._watch, loop, waiting, finished)
        try:
            self._workers.submit(lambda: self._run(waiting, finished))
        except RuntimeError as error:  # The interpreter is shutting down.
            self._fail(waiting, finished, error)
            announce(_drained(finished))

    def _watch(
        self, loop: asyncio.AbstractEventLoop, waiting: deque[Job[Any]], finished: deque[Job[Any]]
    ) -> None:
        self._dispatch(loop, waiting, finished)
        announce(_drained(finished))

    def _run(self, waiting: deque[Job[Any]], finished: deque[Job[Any]]) -> None:
        connection, sound = None, False
        try:
            connection = self._pool.take(writable=False)
            connection.begin()
            troubled = False
            for job in _drained(waiting):
                job.run(connection)
                if isinstance(job.error, sqlite3.Error):
                    job.error, troubled = explained(job.error, self._path), True
                finished.append(job)
            connection.rollback()
            sound = not troubled
        except Exception as error:
            self._fail(waiting, finished, error)
        finally:
            if connection is not None:
                self._pool.give_back(connection, writable=False, keep=sound)
        announce(_drained(finished))

    def _fail(self, waiting: deque[Job[Any]], finished: deque[Job[Any]], error: Exception) -> None:
        for job in _drained(waiting):
            job.error = explained(error, self._path)
            finished.append(job)


def _drained(jobs: deque[Job[Any]]) -> Iterator[Job[Any]]:
    """Take jobs one at a time, while other threads may do the same."""
    with contextlib.suppress(IndexError):
        while jobs:
            yield jobs.popleft()
