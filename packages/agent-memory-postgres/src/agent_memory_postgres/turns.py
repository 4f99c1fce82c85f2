"""A process's writes about one subject take turns, since side by side they would only clash."""

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_WAIT = 1.0
"""Turns only save retries, so a write that has waited this many seconds goes ahead without."""


class Turns:
    def __init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        self._pid = os.getpid()
        self._locks: weakref.WeakValueDictionary[str, threading.Lock]
        self._locks = weakref.WeakValueDictionary()

    @contextmanager
    def taken(self, subject: str | None) -> Iterator[None]:
        if self._pid != os.getpid():
            self._reset()  # Whoever held a lock was left behind in the parent.
        lock = threading.Lock()
        if subject is not None:
            lock = self._locks.setdefault(subject, lock)
        held = lock.acquire(timeout=_LONGEST_WAIT)
        try:
            yield
        finally:
            if held:
                lock.release()
