"""A process's writes about one subject take turns, since side by side they would only clash."""

import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from agent_memory import after_fork

_LONGEST_TURN = 1.0
"""Turns only save retries, so nobody waits behind one that has lasted this many seconds."""

_THREADS = 2
"""For one subject: one for a write that is held open, and one for those that pass it."""


class _Turn:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.since = time.monotonic()


class _Line:
    def __init__(self) -> None:
        self.jobs: deque[Callable[[], None]] = deque()
        self.threads = 0


class WriteOrder:
    def __init__(self, start: Callable[[Callable[[], None]], object]) -> None:
        self._start = start
        self.after_fork()
        after_fork(self)

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        self._turns: weakref.WeakValueDictionary[str, _Turn] = weakref.WeakValueDictionary()
        self._lines: dict[str, _Line] = {}

    @contextmanager
    def turn(self, subject: str | None) -> Iterator[None]:
        turn = _Turn()
        if subject is not None:
            with self._lock:
                turn = self._turns.setdefault(subject, turn)
        left = turn.since + _LONGEST_TURN - time.monotonic()
        if not turn.lock.acquire(timeout=max(left, 0)):
            yield
            return
        turn.since = time.monotonic()
        try:
            yield
        finally:
            turn.lock.release()

    def submit(self, subject: str | None, job: Callable[[], None]) -> None:
        """Run `job`, which raises nothing, on a thread. Jobs that wait for their turn hold none."""
        if subject is None:
            self._start(job)
            return
        with self._lock:
            line = self._lines.setdefault(subject, _Line())
            if line.threads < _THREADS:
                self._start(lambda: self._serve(subject, line))
                line.threads += 1
            line.jobs.append(job)

    def _serve(self, subject: str, line: _Line) -> None:
        """One job, and then to the back of the pool's queue, so that no line keeps a thread."""
        with self._lock:
            job = line.jobs.popleft() if line.jobs else None
        if job is not None:
            job()
        with self._lock:
            if line.jobs:
                self._start(lambda: self._serve(subject, line))
            else:
                line.threads -= 1
                if not line.threads:
                    del self._lines[subject]
