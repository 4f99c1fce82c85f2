"""The connections of one file in one process: one that writes, and any number that read."""

import threading
from pathlib import Path

from .connection import LOCK_TIMEOUT, Connection

_IDLE_READERS = 8


class Pool:
    """Opens connections as they are needed, and closes them all before a fork.

    A child that inherits an open connection believes that it holds the parent's file locks, even
    on connections of its own. The parent could then delete the WAL while the child writes to it.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._idle: dict[bool, list[Connection]] = {True: [], False: []}
        self.after_fork()

    def after_fork(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._borrowers: list[int] = []
        self._paused = 0

    def take(self, *, writable: bool) -> Connection:
        """Borrow a connection. Callers take turns at the writable one."""
        with self._changed:
            while self._paused:
                self._changed.wait()
            self._borrowers.append(threading.get_ident())
            if self._idle[writable]:
                return self._idle[writable].pop()
        try:
            return Connection(self._path, writable=writable)
        except BaseException:
            self.give_back(None, writable=writable)
            raise

    def give_back(
        self, connection: Connection | None, *, writable: bool, keep: bool = True
    ) -> None:
        if connection and (not keep or len(self._idle[writable]) >= _IDLE_READERS):
            connection.raw.close()
            connection = None
        with self._changed:
            if connection:
                self._idle[writable].append(connection)
            self._borrowers.remove(threading.get_ident())
            if self._paused:
                self._changed.notify_all()

    def pause(self) -> None:
        """Wait for the other threads' transactions, and close every connection."""
        me = threading.get_ident()
        with self._changed:
            self._paused += 1
            self._changed.wait_for(lambda: set(self._borrowers) <= {me}, LOCK_TIMEOUT)
            # The writer goes last, since the last to close folds the WAL into the file.
            for connections in (self._idle[False], self._idle[True]):
                while connections:
                    connections.pop().raw.close()

    def resume(self) -> None:
        with self._changed:
            self._paused -= 1
            self._changed.notify_all()
