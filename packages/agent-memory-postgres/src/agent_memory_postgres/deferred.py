"""Writes that nobody waits for. One thread commits them in order, many at a time."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from agent_memory import Background, StorageError, after_fork
from agent_memory.engine import Transaction

from .errors import OutcomeUnknown, Unreachable
from .retry import Retrier

_BATCH = 64
_BACKLOG = 10_000


class Job(NamedTuple):
    fn: Callable[[Transaction], object]
    failed: Callable[[BaseException], None]
    committed: Callable[[], None]


class Deferred:
    def __init__(self, retrier: Retrier, outlast: Callable[[], None]) -> None:
        self._retrier = retrier
        self._outlast = outlast
        # It ends with the queue, and is no daemon, so that the process finishes the queue.
        self._thread = Background("defer", self._serve, daemon=False)
        self.after_fork()
        after_fork(self)

    def after_fork(self) -> None:
        """The parent's queue is not the child's to write."""
        self._queue: deque[Job] = deque()

    def add(self, job: Job) -> None:
        if len(self._queue) >= _BACKLOG:
            job.failed(StorageError(f"{_BACKLOG:,} deferred writes are waiting for the server."))
            return
        self._queue.append(job)
        self._thread.wake()

    def flush(self) -> None:
        self._thread.join()

    def _take(self, most: int) -> list[Job]:
        return [self._queue.popleft() for _ in range(min(len(self._queue), most))]

    def _serve(self) -> None:
        while jobs := self._take(_BATCH):
            self._outlast()
            if len(jobs) == 1 or not self._commit_together(jobs):
                self._commit_each(jobs)

    def _commit_together(self, jobs: list[Job]) -> bool:
        """False if nothing was written. Alone, only the job at fault fails."""
        try:
            self._retrier.write_shared(lambda tx: [job.fn(tx) for job in jobs])
        except OutcomeUnknown as error:
            for job in jobs:
                job.failed(error)
        except BaseException:
            return False
        else:
            for job in jobs:
                job.committed()
        return True

    def _commit_each(self, jobs: list[Job]) -> None:
        for done, job in enumerate(jobs, 1):
            try:
                self._retrier.write(job.fn)
            except BaseException as error:
                job.failed(error)
                if isinstance(error, Unreachable):
                    self._abandon(jobs[done:], error)
                    return
            else:
                job.committed()

    def _abandon(self, jobs: list[Job], error: Unreachable) -> None:
        """Each would wait out its own timeout, and keep `close` or the exit waiting for hours."""
        for job in jobs + self._take(len(self._queue)):
            job.failed(error)
