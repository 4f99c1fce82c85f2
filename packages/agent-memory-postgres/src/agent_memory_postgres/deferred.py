"""Writes that nobody waits for. One thread commits them in order, many at a time."""

import os
import threading
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from agent_memory import StorageError
from agent_memory.engine import Transaction

from .errors import OutcomeUnknown, Unreachable
from .retry import Attempts

_BATCH = 64
_BACKLOG = 10_000


class Job(NamedTuple):
    fn: Callable[[Transaction], object]
    failed: Callable[[BaseException], None]


class Deferred:
    def __init__(self, attempts: Attempts, outlast: Callable[[], None]) -> None:
        self._attempts = attempts
        self._outlast = outlast
        self._reset()

    def _reset(self) -> None:
        self._pid = os.getpid()
        self._lock = threading.Lock()
        self._queue: deque[Job] = deque()
        self._thread: threading.Thread | None = None

    def _follow_fork(self) -> None:
        """In a child, the parent's queue is not ours to write and its thread is gone."""
        if self._pid != os.getpid():
            self._reset()

    def add(self, job: Job) -> None:
        self._follow_fork()
        if len(self._queue) >= _BACKLOG:
            job.failed(StorageError(f"{_BACKLOG:,} deferred writes are waiting for the server."))
            return
        with self._lock:
            if self._thread is None:
                # It ends with the queue, and is no daemon, so that the process finishes the queue.
                thread = threading.Thread(
                    target=self._serve, name="agent-memory-defer", daemon=False
                )
                thread.start()
                self._thread = thread
            self._queue.append(job)

    def flush(self) -> None:
        self._follow_fork()
        if (thread := self._thread) is not None:
            thread.join()

    def _take(self, most: int) -> list[Job]:
        return [self._queue.popleft() for _ in range(min(len(self._queue), most))]

    def _serve(self) -> None:
        while True:
            with self._lock:
                if not (jobs := self._take(_BATCH)):
                    self._thread = None
                    return
            self._outlast()
            if len(jobs) == 1 or not self._commit_together(jobs):
                self._commit_each(jobs)

    def _commit_together(self, jobs: list[Job]) -> bool:
        """False if nothing was written. Alone, only the job at fault fails."""
        try:
            self._attempts.write_once(lambda tx: [job.fn(tx) for job in jobs])
        except OutcomeUnknown as error:
            for job in jobs:
                job.failed(error)
        except BaseException:
            return False
        return True

    def _commit_each(self, jobs: list[Job]) -> None:
        for done, job in enumerate(jobs, 1):
            try:
                self._attempts.write(job.fn)
            except BaseException as error:
                job.failed(error)
                if isinstance(error, Unreachable):
                    self._abandon(jobs[done:], error)
                    return

    def _abandon(self, jobs: list[Job], error: Unreachable) -> None:
        """Each would wait out its own timeout, and keep `close` or the exit waiting for hours."""
        with self._lock:
            jobs += self._take(len(self._queue))
        for job in jobs:
            job.failed(error)
