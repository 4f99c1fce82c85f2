"""The connections of one file in one process: one that writes, and any number that read."""

import contextlib
import os
import threading

from .._errors import StorageError
from .connection import Connection
from .errors import unusable
from .file import LOCK_TIMEOUT, File
from .wal import status

_IDLE_READERS = 8


class Pool:
    """Opens connections as they are needed, and closes them all before a fork.

    A child that inherits an open connection believes that it holds the parent's file locks, even
    on connections of its own. The parent could then delete the WAL while the child writes to it.
    """

    def __init__(self, file: File) -> None:
        self._file = file
        self._path = os.fspath(file.path)
        self._inode: int | None = None
        self._lost = False
        self._idle: dict[bool, list[Connection]] = {True: [], False: []}
        self.after_fork()

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        self._changed = threading.Condition(self._lock)
        self._borrowers: list[int] = []
        self._paused = 0

    def in_place(self) -> bool:
        """Whether the path still leads to the file that was opened. Once false, it stays so."""
        found = status(self._path)
        if found and self._inode is None:
            # Not before the first connection: in a container, that copies the file to a new layer.
            self._inode = found.st_ino
        if not found or found.st_ino != self._inode:
            self._lost = True
        return not self._lost

    def check(self) -> None:
        try:
            if not self.in_place():
                raise self.lose()
        except OSError as error:
            raise unusable(error, self._path) from error

    def notice_loss(self) -> None:
        """For a process that ends without another call, and so would leave its WAL behind."""
        with contextlib.suppress(StorageError):
            self.check()

    def lose(self) -> StorageError:
        """Let go of the file for good: SQLite would go on writing where nobody can read."""
        self._lost = True
        with self._changed:
            idle = self._idle[False] + self._idle[True]
            self._idle = {True: [], False: []}
        for connection in idle:
            self._close(connection)
        return StorageError(
            f"{self._path} or its WAL was deleted, moved or replaced while it was open. Restart "
            "this program. To bring a backup back, use `agent-memory restore`."
        )

    def _close(self, connection: Connection) -> None:
        if connection.writable and self._lost:
            connection.abandon()
        else:
            connection.close()

    def take(self, *, writable: bool) -> Connection:
        """Borrow a connection. Callers take turns at the writable one."""
        if self._inode is not None:
            self.check()
        with self._lock:
            while self._paused:
                self._changed.wait()
            self._borrowers.append(threading.get_ident())
            if self._idle[writable]:
                return self._idle[writable].pop()
        try:
            return Connection(self._file, self.check, writable=writable)
        except BaseException as error:
            self.give_back(None)
            if isinstance(error, OSError):
                raise unusable(error, self._path) from error
            raise

    def give_back(self, connection: Connection | None) -> None:
        if connection:
            is_spare = len(self._idle[connection.writable]) >= _IDLE_READERS
            if self._lost or is_spare or not connection.sound:
                self._close(connection)
                connection = None
        with self._lock:
            if connection:
                self._idle[connection.writable].append(connection)
            self._borrowers.remove(threading.get_ident())
            if self._paused:
                self._changed.notify_all()

    def pause(self) -> None:
        """Wait for the other threads' transactions, and close every connection."""
        me = threading.get_ident()
        self.notice_loss()
        with self._changed:
            self._paused += 1
            self._changed.wait_for(lambda: set(self._borrowers) <= {me}, LOCK_TIMEOUT)
            # The writer goes last, since the last to close folds the WAL into the file.
            for writable in (False, True):
                while self._idle[writable]:
                    self._close(self._idle[writable].pop())

    def resume(self) -> None:
        with self._changed:
            self._paused -= 1
            self._changed.notify_all()
