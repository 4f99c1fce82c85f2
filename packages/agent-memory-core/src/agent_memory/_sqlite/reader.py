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
from .connection import Connection
from .errors import explained
from .jobs import Gathering, Job, announce
from .pool import Pool

T = TypeVar("T")
W = TypeVar("W")

_PATIENCE = 0.05
"""Seconds between looks at whether a slow read holds up the others in its batch."""


class Reader:
    def __init__(self, path: Path, pool: Pool, workers: Workers) -> None:
        self._path = path
        self._pool = pool
        self._workers = workers
        self._gathering = Gathering(self._start)

    def read(self, fn: Callable[[Transaction], T]) -> T:
        return self._transact(Connection.lend, fn)

    async def aread(self, fn: Callable[[Transaction], T]) -> T:
        return await self._gathering.outcome(fn)

    def _start(self, jobs: list[Job[Any]]) -> None:
        loop, waiting = asyncio.get_running_loop(), deque(jobs)
        finished: deque[Job[Any]] = deque()

        def watch(waiting_before: int) -> None:
            """Add a worker only behind one that is stuck: busy ones would fight for the GIL."""
            if left := len(waiting):
                if left == waiting_before:
                    self._workers.submit(lambda: self._run(waiting, finished))
                loop.call_later(_PATIENCE, watch, left)
            announce(_drained(finished))

        self._workers.submit(lambda: self._run(waiting, finished))
        if len(jobs) > 1:
            loop.call_later(_PATIENCE, watch, len(jobs) - 1)

    def _run(self, waiting: deque[Job[Any]], finished: deque[Job[Any]]) -> None:
        def run(connection: Connection, jobs: Iterator[Job[Any]]) -> None:
            for job in jobs:
                job.run(connection)
                if job.error is not None:
                    job.error = explained(job.error, self._path)
                finished.append(job)

        try:
            self._transact(run, _drained(waiting))
        except Exception as error:
            for job in _drained(waiting):
                job.error = error
                finished.append(job)
        announce(_drained(finished))

    def _transact(self, work: Callable[[Connection, W], T], given: W) -> T:
        """Call `work` on a snapshot."""
        connection = None
        try:
            connection = self._pool.take(writable=False)
            connection.begin()
            return work(connection, given)
        except sqlite3.Error as error:
            raise explained(error, self._path)  # noqa: B904 - it sets the cause
        finally:
            if connection is not None:
                connection.rollback()
                self._pool.give_back(connection)


def _drained(jobs: deque[Job[Any]]) -> Iterator[Job[Any]]:
    """Take jobs one at a time, while other threads may do the same."""
    with contextlib.suppress(IndexError):
        while jobs:
            yield jobs.popleft()
