"""One SQLite connection, and the transactions that functions get on it."""

import contextlib
import random
import sqlite3
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from .._errors import InvalidInput, StorageError
from ..engine import Transaction
from .errors import is_trouble, primary_code
from .file import LOCK_TIMEOUT, File
from .wal import Wal, side_files, status

T = TypeVar("T")

_TIMEOUT_PER_BYTE = 60 / 2**30
"""While a large write is synced to the disk, nothing shows that it goes on."""


class Connection:
    """A connection on which only its owner, never a caller's function, begins and commits."""

    wal: Wal
    """Only a writable connection has it."""

    def __init__(self, file: File, check: Callable[[], None], *, writable: bool) -> None:
        """`check` raises if the path no longer leads to the file that the pool began with."""
        self._path = file.path
        self.writable = writable
        self.sound = True
        """False after a fault. The next call then opens the file anew, and so sees it fixed."""
        self.raw = file.connect(
            # The writer polls for itself: SQLite's growing pauses let busy processes starve it.
            timeout=0 if writable else LOCK_TIMEOUT,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=512,
        )
        self._lent = lent = [False]
        self.raw.set_authorizer(
            lambda action, *_: (
                sqlite3.SQLITE_DENY
                if lent[0] and action == sqlite3.SQLITE_TRANSACTION
                else sqlite3.SQLITE_OK
            )
        )
        try:
            check()
            self._configure(check)
        except BaseException:
            self.raw.close()
            raise

    def _configure(self, check: Callable[[], None]) -> None:
        if not self.writable:
            self.raw.execute("PRAGMA query_only = ON")
            return
        empty = self.insist("PRAGMA page_count") == [(0,)]
        check()  # That read may have waited for `rekey`, which then replaced the file.
        if empty:
            self.insist("PRAGMA auto_vacuum = INCREMENTAL")
        for pragma in (
            "journal_mode = WAL",
            "synchronous = FULL",
            "fullfsync = ON",
            "secure_delete = ON",
            # Savepoints keep copies of pages, which must not reach a temporary file.
            "temp_store = MEMORY",
            "cache_size = -16000",
            "journal_size_limit = 8388608",
            "schema_version",  # A read, which creates the WAL.
        ):
            self.insist(f"PRAGMA {pragma}")
        self.wal = Wal(self._path)

    def close(self) -> None:
        if self.writable:
            self.wal.close()
        self.raw.close()

    def abandon(self) -> None:
        """Close a writable connection whose file has gone from its path.

        SQLite would leave the WAL there, and later apply it to whichever file has that name.
        """
        with contextlib.suppress(sqlite3.Error, OSError):
            ours = self.wal.size() is not None
            if ours or not self.wal.path.exists():
                with contextlib.suppress(sqlite3.Error):
                    self.truncate_wal(1)  # A file that was only moved gets its last writes.
            if ours:
                for path in side_files(self._path):
                    path.unlink()
        self.close()

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """Every write and checkpoint holds the WAL's lock. `wal.py` says why."""
        try:
            self.patiently(self.wal.lock)
            yield
        finally:
            self.wal.unlock()

    def insist(self, sql: str) -> list[Any]:
        """Run a statement, waiting while another process holds the lock that it needs."""
        return self.patiently(lambda: self.raw.execute(sql).fetchall())

    def patiently(self, attempt: Callable[..., T], *arguments: object) -> T:
        """Try until the lock is free, or its holder has changed nothing for a long time."""
        seen, deadline = None, 0.0
        while True:
            try:
                return attempt(*arguments)
            except sqlite3.OperationalError as error:
                if primary_code(error) != sqlite3.SQLITE_BUSY:
                    raise
                files = list(filter(None, map(status, (self._path, side_files(self._path)[0]))))
                if seen != (changed := [file.st_mtime_ns for file in files]):
                    size = max((file.st_size for file in files), default=0)
                    seen = changed
                    deadline = time.monotonic() + LOCK_TIMEOUT + size * _TIMEOUT_PER_BYTE
                elif time.monotonic() > deadline:
                    raise
                time.sleep(random.uniform(0.0005, 0.004))

    def truncate_wal(self, patience: float) -> bool:
        """Fold the WAL into the file and empty it. False if readers blocked that for too long."""
        self.raw.execute("PRAGMA busy_timeout = 200")
        try:
            while True:
                with self.turn():
                    began = time.monotonic()
                    # A blocked checkpoint raises nothing: it says so only in its result row.
                    if not self.raw.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]:
                        return True
                time.sleep(0.005)
                if (patience := patience - (time.monotonic() - began)) < 0:
                    return False
        finally:
            self.raw.execute("PRAGMA busy_timeout = 0")

    def vacuum(self) -> None:
        """Write the whole file anew. Other writers wait for as long as that takes."""

        def attempt() -> None:
            # For minutes, it may write to nothing but its temporary file.
            with self.wal.heartbeat():
                self.raw.execute("VACUUM")

        with self.turn():
            self.insist("PRAGMA auto_vacuum = INCREMENTAL")
            # VACUUM builds a whole second copy, which may not fit in memory. It has the file's key.
            self.raw.execute("PRAGMA temp_store = FILE")
            try:
                self.patiently(attempt)
            finally:
                self.raw.execute("PRAGMA temp_store = MEMORY")

    # The comments keep these apart, in the statement cache, from a caller's own "COMMIT":
    # the authorizer sees a statement only when it is first prepared.

    def begin(self) -> None:
        sql = "BEGIN IMMEDIATE -- owner" if self.writable else "BEGIN -- owner"
        self.patiently(self.raw.execute, sql)

    def commit(self) -> None:
        self.raw.execute("COMMIT -- owner")

    def rollback(self) -> None:
        """If it fails, the connection is closed, which rolls back too."""
        try:
            if self.raw.in_transaction:
                self.raw.execute("ROLLBACK -- owner")
        except sqlite3.Error:
            self.sound = False

    def lend(self, fn: Callable[[Transaction], T]) -> T:
        """Call `fn` inside the open transaction."""
        tx = _Transaction(self.raw, self.writable)
        self._lent[0] = True
        try:
            return fn(tx)
        except sqlite3.DatabaseError as error:
            if is_trouble(error):
                self.sound = False
            if primary_code(error) == sqlite3.SQLITE_AUTH:
                raise InvalidInput(
                    "A function given to the database may not begin or end a transaction. "
                    "Return to commit, and raise to roll back."
                ) from error
            if primary_code(error) == sqlite3.SQLITE_READONLY and not self.writable:
                raise InvalidInput("A read is read-only. Use db.write to change data.") from error
            raise
        finally:
            self._lent[0] = False
            tx.end()


class _Transaction:
    __slots__ = ("_connection", "_cursors", "_ended", "writable")

    def __init__(self, connection: sqlite3.Connection, writable: bool) -> None:
        self._connection = connection
        self._ended = False
        self._cursors: list[weakref.ref[sqlite3.Cursor]] = []
        self.writable = writable

    def execute(self, sql: str, params: Sequence[Any] = ()) -> sqlite3.Cursor:
        if self._ended or not self._connection.in_transaction:
            raise self._refusal()
        cursor = self._connection.execute(sql, params)
        if cursor.description is not None:
            self._cursors.append(weakref.ref(cursor))
        return cursor

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]]) -> sqlite3.Cursor:
        if self._ended or not self._connection.in_transaction:
            raise self._refusal()
        return self._connection.executemany(sql, rows)

    def _refusal(self) -> Exception:
        if self._ended:
            return InvalidInput("This transaction has ended. Use tx only inside its function.")
        # Each further statement would commit on its own.
        return StorageError("An earlier error rolled this transaction back. Try again.")

    def end(self) -> None:
        """Close half-read cursors, which would block the commit or pin an old snapshot."""
        self._ended = True
        for reference in self._cursors:
            if (cursor := reference()) is not None:
                cursor.close()
