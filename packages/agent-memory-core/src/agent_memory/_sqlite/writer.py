"""The one writer of a file: writes that wait together share a commit."""

import contextlib
import itertools
import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from .._concurrency import Background
from ..engine import Transaction
from .connection import Connection
from .errors import explained, is_trouble
from .jobs import Gathering, Job, announce
from .pool import Pool

T = TypeVar("T")

_BATCH = 512
_IDLE_SECONDS = 2.0
_WAL_BYTES = 16 * 2**20
_WAL_PATIENCE = 1.0


class Writer:
    """A sync caller that finds the writer idle commits on its own thread, which saves two
    hand-overs. Everyone else queues for a thread that runs while there is work.
    """

    def __init__(self, path: Path, pool: Pool) -> None:
        self._path = path
        self._wal_limit = _WAL_BYTES
        self._pool = pool
        self._gathering = Gathering(self.submit)
        self._thread = Background("writer", self._serve, linger=_IDLE_SECONDS)
        self.after_fork()

    def after_fork(self) -> None:
        """In a child, the parent's queue is not ours to write."""
        self._turn = threading.Lock()
        self._queue: deque[Job[Any]] = deque()

    def write(self, fn: Callable[[Transaction], T]) -> T:
        job = Job(fn)
        if not self._queue and self._turn.acquire(blocking=False):
            try:
                self._commit([job])
            finally:
                self._turn.release()
        else:
            done = threading.Event()
            job.waiter = lambda _: done.set()
            self.submit([job])
            done.wait()
        return job.outcome()

    async def awrite(self, fn: Callable[[Transaction], T]) -> T:
        return await self._gathering.outcome(fn)

    def submit(self, jobs: list[Job[Any]]) -> None:
        self._queue.extend(jobs)
        try:
            self._thread.wake()
        except RuntimeError:  # No thread can start. What is reported as failed must not be written.
            for job in jobs:
                with contextlib.suppress(ValueError):
                    self._queue.remove(job)
            raise

    @contextlib.contextmanager
    def alone(self) -> Iterator[Connection]:
        """The writable connection, outside any transaction. Writes wait meanwhile."""
        with self._turn:
            connection = self._pool.take(writable=True)
            try:
                yield connection
            finally:
                self._pool.give_back(connection, writable=True)

    def flush(self) -> None:
        """Finish the queued writes on this thread."""
        while self._commit_queued():
            pass

    def _serve(self) -> float | None:
        self._commit_queued()
        return 0 if self._queue else None

    def _commit_queued(self) -> bool:
        with self._turn:
            jobs = [self._queue.popleft() for _ in range(min(len(self._queue), _BATCH))]
            if jobs:
                self._commit(jobs)
        announce(jobs)
        return bool(jobs)

    def _commit(self, jobs: list[Job[Any]]) -> None:
        """Give every job its final outcome."""
        connection, sound = None, False
        unsettled = deque([jobs])
        try:
            connection = self._pool.take(writable=True)
            with connection.turn():
                _settle(connection, unsettled)
            # Only now is it certain that the commits went where the next process will look.
            if (size := connection.wal.size()) is None or not self._pool.in_place():
                unsettled.append(jobs)
                raise self._pool.lose()
            self._bound_wal(connection, size)
            sound = not any(is_trouble(job.error) for job in jobs)
        except Exception as error:
            for job in itertools.chain(*unsettled):
                job.error = error
        finally:
            if connection is not None:
                # After a fault the next write opens the file anew, and so sees it mended.
                self._pool.give_back(connection, writable=True, keep=sound)
        for job in jobs:
            if job.error is not None:
                job.error = explained(job.error, self._path)

    def _bound_wal(self, connection: Connection, size: int) -> None:
        """Readers that overlap keep SQLite's own checkpoints from ever restarting the WAL."""
        if size > self._wal_limit and not connection.truncate_wal(_WAL_PATIENCE):
            self._wal_limit = size + _WAL_BYTES  # A long reader must not stall every write.
        elif size <= _WAL_BYTES:
            self._wal_limit = _WAL_BYTES


def _settle(connection: Connection, unsettled: deque[list[Job[Any]]]) -> None:
    """Run each list of jobs in a transaction, and remove it once its jobs have their outcomes."""
    while unsettled:
        connection.begin()
        try:
            _finish(connection, unsettled[0])
        except sqlite3.Error as error:
            if len(unsettled[0]) == 1:
                unsettled[0][0].error = error
            else:  # The shared transaction is lost. Alone, only the job at fault fails.
                unsettled.extend([job] for job in unsettled[0])
        unsettled.popleft()
        connection.rollback()


def _finish(connection: Connection, jobs: list[Job[Any]]) -> None:
    """Run jobs in the open transaction, and commit the work of those that succeed."""
    if len(jobs) == 1:
        jobs[0].run(connection)
    else:
        for job in jobs:
            connection.raw.execute("SAVEPOINT job")
            job.run(connection)
            if job.error is not None:
                connection.raw.execute("ROLLBACK TO job")
            connection.raw.execute("RELEASE job")
    if any(job.error is None for job in jobs):
        connection.commit()
