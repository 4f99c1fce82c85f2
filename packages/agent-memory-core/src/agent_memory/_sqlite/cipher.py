"""SQLCipher's driver, made to raise the errors of `sqlite3`, which are those that callers catch."""

import sqlite3
from collections.abc import Callable
from typing import Any, cast

from sqlcipher3 import dbapi2 as driver  # type: ignore[import-untyped]

from .errors import coded


def connect(database: str, key: str | None, **options: Any) -> sqlite3.Connection:
    connection = _translating(driver.connect)(database, factory=_Connection, **options)
    # Else each page that fails its check is also three lines on standard error.
    connection.execute("PRAGMA cipher_log_level = NONE")
    # SQLCipher does not encrypt the temporary files of sorts and savepoints.
    connection.execute("PRAGMA temp_store = MEMORY")
    if key is not None:
        connection.set_key(raw_key(key))
    return cast(sqlite3.Connection, connection)


def raw_key(key: str | None) -> str:
    """The form that SQLCipher takes as the key itself. A passphrase costs 0.2 s a connection."""
    return "" if key is None else f"x'{key}'"


def _translating(method: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return method(*args, **kwargs)
        except driver.Error as error:
            twin = getattr(sqlite3, type(error).__name__)(*error.args)
            vars(twin).update(vars(error))
            raise twin from None

    return call


class _Cursor(driver.Cursor):  # type: ignore[misc]
    execute = _translating(driver.Cursor.execute)
    executemany = _translating(driver.Cursor.executemany)
    executescript = _translating(driver.Cursor.executescript)
    fetchone = _translating(driver.Cursor.fetchone)
    fetchmany = _translating(driver.Cursor.fetchmany)
    fetchall = _translating(driver.Cursor.fetchall)
    close = _translating(driver.Cursor.close)
    __next__ = _translating(driver.Cursor.__next__)


class _Connection(driver.Connection):  # type: ignore[misc]
    commit = _translating(driver.Connection.commit)
    rollback = _translating(driver.Connection.rollback)

    def cursor(self) -> Any:
        """The driver's `execute` and its like call this."""
        cursor = _new_cursor(self, _Cursor)
        if cursor.row_factory is sqlite3.Row:
            cursor.row_factory = driver.Row
        return cursor

    def backup(
        self, target: Any, *, progress: Callable[[int, int, int], object] | None = None, **how: Any
    ) -> None:
        """The driver's error has no code here, so take that of the last step."""
        last = [sqlite3.SQLITE_ERROR]

        def after_step(status: int, remaining: int, total: int) -> None:
            last[0] = status
            if progress is not None:
                progress(status, remaining, total)

        try:
            super().backup(target, progress=after_step, **how)
        except driver.Error as error:
            raise coded(last[0], str(error)) from None


_new_cursor = _translating(driver.Connection.cursor)
