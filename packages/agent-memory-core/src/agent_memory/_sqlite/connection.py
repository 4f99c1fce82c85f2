"""One SQLite connection, and the transactions that functions get on it."""

import random
import sqlite3
import time
import weakref
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from .._errors import InvalidInput, StorageError
from ..engine import Transaction
from .errors import primary_code

T = TypeVar("T")

LOCK_TIMEOUT = 30.0
"""Seconds to wait for another process's lock."""

_TIMEOUT_PER_BYTE = 60 / 2**30
"""A scrub holds the lock for some 10 s per GB, and writers must outwait it."""


class Connection:
    """A connection on which only its owner, never a caller's function, begins and commits."""

    def __init__(self, path: Path, *, writable: bool) -> None:
        self._path = path
        self._writable = writable
        self.raw = sqlite3.connect(
            f"{path.as_uri()}?mode=rw",
            uri=True,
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
            self._configure()
        except BaseException:
            self.raw.close()
            raise

    def _configure(self) -> None:
        if not self._writable:
            self.raw.execute("PRAGMA query_only = ON")
            return
        if self.insist("PRAGMA page_count") == [(0,)]:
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
        ):
            self.insist(f"PRAGMA {pragma}")

    def insist(self, sql: str) -> list[Any]:
        """Run a statement, waiting while another process holds the lock that it needs."""
        deadline = None
        while True:
            try:
                return self.raw.execute(sql).fetchall()
            except sqlite3.OperationalError as error:
                if primary_code(error) != sqlite3.SQLITE_BUSY:
                    raise
                deadline = deadline or (
                    time.monotonic() + LOCK_TIMEOUT + self._path.stat().st_size * _TIMEOUT_PER_BYTE
                )
                if time.monotonic() > deadline:
                    raise
                time.sleep(random.uniform(0.0005, 0.004))

    # The comments keep these apart, in the statement cache, from a caller's own "COMMIT":
    # the authorizer sees a statement only when it is first prepared.

    def begin(self) -> None:
        self.insist("BEGIN IMMEDIATE -- owner" if self._writable else "BEGIN -- owner")

    def commit(self) -> None:
        self.raw.execute("COMMIT -- owner")

    def rollback(self) -> None:
        if self.raw.in_transaction:
            self.raw.execute("ROLLBACK -- owner")

    def lend(self, fn: Callable[[Transaction], T]) -> T:
        """Call `fn` inside the open transaction."""
        tx = _Transaction(self.raw, self._writable)
        self._lent[0] = True
        try:
            return fn(tx)
        except sqlite3.DatabaseError as error:
            if primary_code(error) == sqlite3.SQLITE_AUTH:
                raise InvalidInput(
                    "A function given to the database may not begin or end a transaction. "
                    "Return to commit, and raise to roll back."
                ) from error
            if primary_code(error) == sqlite3.SQLITE_READONLY and not self._writable:
                raise InvalidInput("A read is read-only. Use db.write to change data.") from error
            raise
        finally:
            self._lent[0] = False
            tx.end()


class _Transaction:
    __slots__ = ("_connection", "_cursors", "writable")

    def __init__(self, connection: sqlite3.Connection, writable: bool) -> None:
        self._connection: sqlite3.Connection | None = connection
        self._cursors: list[weakref.ref[sqlite3.Cursor]] = []
        self.writable = writable

    def execute(self, sql: str, params: Sequence[Any] = ()) -> sqlite3.Cursor:
        cursor = self._open().execute(sql, params)
        if cursor.description is not None:
            self._cursors.append(weakref.ref(cursor))
        return cursor

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]]) -> sqlite3.Cursor:
        return self._open().executemany(sql, rows)

    def _open(self) -> sqlite3.Connection:
        if self._connection is None:
            raise InvalidInput("This transaction has ended. Use tx only inside its function.")
        if not self._connection.in_transaction:
            # Each further statement would commit on its own.
            raise StorageError("An earlier error rolled this transaction back. Try again.")
        return self._connection

    def end(self) -> None:
        """Close half-read cursors, which would block the commit or pin an old snapshot."""
        self._connection = None
        for reference in self._cursors:
            if (cursor := reference()) is not None:
                cursor.close()
