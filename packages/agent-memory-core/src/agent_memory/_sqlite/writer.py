"""The one writer of a file: writes that wait together share a commit."""

import contextlib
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
W = TypeVar("W")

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
        if not self._queue and self._turn.acquire(blocking=False):
            try:
                return self._transact(Connection.lend, fn)
            except sqlite3.Error as error:
                raise explained(error, self._path)  # noqa: B904 - it sets the cause
            finally:
                self._turn.release()
        done = threading.Event()
        self.submit([job := Job(fn, lambda _: done.set())])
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
                self._pool.give_back(connection)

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
        try:
            if len(jobs) == 1:
                self._transact(_run_alone, jobs[0])
            else:
                self._transact(_run_together, jobs)
        except BaseException as error:
            if not (isinstance(error, Exception) or error is jobs[0].error):
                raise
            if isinstance(error, sqlite3.Error) and len(jobs) > 1 and jobs[0].has_run:
                for job in jobs:  # The shared transaction is lost. Alone, only one at fault fails.
                    self._commit([job])
                return
            for job in jobs:
                job.error = error
        for job in jobs:
            if job.error is not None:
                job.error = explained(job.error, self._path)

    def _transact(self, work: Callable[[Connection, W], T], given: W) -> T:
        """Call `work` in a transaction, and commit unless it raises."""
        connection = self._pool.take(writable=True)
        try:
            try:
                connection.patiently(connection.wal.lock)
                connection.begin()
                result = work(connection, given)
                connection.commit()
            except BaseException as error:
                connection.sound &= not is_trouble(error)
                connection.rollback()
                raise
            finally:
                connection.wal.unlock()
            self._check_files(connection)
            return result
        finally:
            self._pool.give_back(connection)

    def _check_files(self, connection: Connection) -> None:
        """Only after a commit is it certain that it went where the next process will look."""
        try:
            if (size := connection.wal.size()) is None or not self._pool.in_place():
                raise self._pool.lose()
            self._bound_wal(connection, size)
        except (OSError, sqlite3.Error):  # The commit stands.
            connection.sound = False

    def _bound_wal(self, connection: Connection, size: int) -> None:
        """Readers that overlap keep SQLite's own checkpoints from ever restarting the WAL."""
        if size > self._wal_limit and not connection.truncate_wal(_WAL_PATIENCE):
            self._wal_limit = size + _WAL_BYTES  # A long reader must not stall every write.
        elif size <= _WAL_BYTES:
            self._wal_limit = _WAL_BYTES


def _run_alone(connection: Connection, job: Job[Any]) -> None:
    job.run(connection)
    job.outcome()


def _run_together(connection: Connection, jobs: list[Job[Any]]) -> None:
    """Keep the work of those that succeed."""
    for job in jobs:
        connection.raw.execute("SAVEPOINT job")
        job.run(connection)
        if job.error is not None:
            connection.raw.execute("ROLLBACK TO job")
        connection.raw.execute("RELEASE job")
