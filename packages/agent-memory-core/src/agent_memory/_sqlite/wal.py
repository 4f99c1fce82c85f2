"""The WAL as a file: the lock by which writers take turns, and the signs that one is at work.

SQLite from 3.7.0 to 3.51.2 can lose commits when one connection starts a checkpoint just as
another's write resets the WAL (https://sqlite.org/wal.html#walresetbug). Its own write lock does
not cover a checkpoint. So our writers also hold a lock on the WAL file, which SQLite never locks,
from before each write until after the checkpoint that may follow it.
"""

import contextlib
import os
import sqlite3
import sys
import time
import weakref
from collections.abc import Iterator
from pathlib import Path

from .._concurrency import Background
from .errors import coded

if sys.platform != "win32":
    import fcntl

TAKES_TURNS = sys.platform != "win32"

_HEARTBEAT = 1.0
_FIXED_IN = (3, 51, 3)
_BACKPORTS = {(3, 44): 6, (3, 50): 7}


def has_reset_bug(version: str) -> bool:
    major, minor, patch = map(int, version.split(".")[:3])
    return (major, minor, patch) < _FIXED_IN and patch < _BACKPORTS.get((major, minor), patch + 1)


def side_files(path: Path) -> tuple[Path, Path]:
    """The WAL of a database, and its shared memory."""
    return Path(f"{path}-wal"), Path(f"{path}-shm")


def status(path: Path | str) -> os.stat_result | None:
    try:
        return os.stat(path)  # noqa: PTH116 - every transaction calls it, and pathlib is slow
    except (FileNotFoundError, NotADirectoryError):
        return None


class Wal:
    """The WAL that an open connection writes to, even once it is no longer at its path."""

    def __init__(self, database: Path) -> None:
        self.path = side_files(database)[0]
        self._name = os.fspath(self.path)
        self._descriptor = os.open(self.path, os.O_RDWR)
        self._inode = os.fstat(self._descriptor).st_ino
        self.close = weakref.finalize(self, os.close, self._descriptor)
        self.close.atexit = False  # Deferred writes are finished then.

    def size(self) -> int | None:
        """`None` if it was deleted or replaced."""
        found = status(self._name)
        return found.st_size if found and found.st_ino == self._inode else None

    def lock(self) -> None:
        """Raises as SQLite does, if another has it."""
        if TAKES_TURNS:
            try:
                fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise coded(sqlite3.SQLITE_BUSY, "database is locked") from None

    def unlock(self) -> None:
        if TAKES_TURNS:
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)

    @contextlib.contextmanager
    def heartbeat(self) -> Iterator[None]:
        """Touch the file every second, to tell waiting writers that long work goes on."""
        due = time.monotonic() + _HEARTBEAT

        def beat() -> float:
            if time.monotonic() >= due:
                os.utime(self.path)
            return _HEARTBEAT

        thread = Background("heartbeat", beat)
        thread.wake()
        try:
            yield
        finally:
            thread.stop()
