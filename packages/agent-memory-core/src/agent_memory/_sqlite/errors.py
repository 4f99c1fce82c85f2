"""Which SQLite errors are trouble with the storage, and what to do about each."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from .._errors import ConfigError, LimitExceeded, StorageError

_WRITABLE = "Check that this user may write the file and its folder."
_LOCKED = "Another program holds it locked; end its transaction and try again."
_ADVICE = {
    sqlite3.SQLITE_BUSY: _LOCKED,
    sqlite3.SQLITE_CANTOPEN: _WRITABLE,
    sqlite3.SQLITE_CORRUPT: "It is corrupt; bring a backup back with `agent-memory restore`.",
    sqlite3.SQLITE_FULL: "Free some space and try again.",
    sqlite3.SQLITE_IOERR: "The disk is full or failing; fix that and try again.",
    sqlite3.SQLITE_NOTADB: "Choose another path, or use `agent-memory restore` on a backup.",
    sqlite3.SQLITE_PERM: _WRITABLE,
    sqlite3.SQLITE_PROTOCOL: _LOCKED,
    sqlite3.SQLITE_READONLY: "It is read-only. " + _WRITABLE,
}


class WrongKey(ConfigError, StorageError):
    """The setting `encryption_key` does not fit the file, which is not damaged for that."""


def coded(code: int, message: str) -> sqlite3.OperationalError:
    """An error as SQLite would raise it."""
    error = sqlite3.OperationalError(message)
    error.sqlite_errorcode = code
    return error


def primary_code(error: BaseException | None) -> int:
    """SQLite's result code without its extension, or 0 for any other error."""
    code: int = getattr(error, "sqlite_errorcode", 0)
    return code & 0xFF


def is_trouble(error: BaseException | None) -> bool:
    """Whether a connection that raised this should not be used again."""
    return isinstance(error, sqlite3.OperationalError) or primary_code(error) in _ADVICE


def explained(error: BaseException, path: object) -> BaseException:
    """The error that a caller should see."""
    code = primary_code(error)
    if code == sqlite3.SQLITE_TOOBIG:
        return LimitExceeded("A value is over SQLite's limit of 1 GB. Store it elsewhere.")
    if code not in _ADVICE:
        return error
    trouble = StorageError(f"Cannot use {path}: {error}. {_ADVICE[code]}")
    trouble.__cause__ = error
    return trouble


def unusable(error: OSError, path: object) -> StorageError:
    return StorageError(f"Cannot use {path}: {error.strerror}. {_WRITABLE}")


@contextmanager
def explaining(path: object) -> Iterator[None]:
    """Raise `StorageError` for trouble with the file at `path`."""
    try:
        yield
    except sqlite3.Error as error:
        raise explained(error, path)  # noqa: B904 - the cause is set, unless it is the error itself
    except OSError as error:
        raise unusable(error, path) from error
