"""Writing a file anew under another key, or under none."""

import contextlib
import os
import shutil
import sqlite3
from pathlib import Path

from .._errors import StorageError
from .engine import is_open
from .errors import explaining, primary_code
from .file import File, sqlcipher
from .integrity import damage

_PATIENCE = 1.0


def rekey(old: File, key: str | None) -> bool:
    """Build the new file beside the old one, and then rename it, so that a crash leaves one whole.

    The old file is locked throughout, since a write to it would be left behind.
    False if it has that key already.
    """
    require_unused(old.path)
    with explaining(old.path), old.opened(cipher=True, timeout=_PATIENCE) as connection:
        if key == old.key:
            return False
        _lock(connection, old.path)
        folder = old.path.with_name(f".{old.path.name}.rekey")
        shutil.rmtree(folder, ignore_errors=True)  # What an earlier run left when it was killed.
        folder.mkdir(0o700)
        try:
            new = File(folder / old.path.name, key)
            new.path.touch(0o600)
            export(connection, new)
            _verify(new)
            _take_over_access(old.path, new.path)
            _sync(new.path)
            if os.name == "nt":  # There no open file can be replaced, which guards it as well.
                connection.close()
            new.path.replace(old.path)
            if os.name == "posix":
                _sync(old.path.parent)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    return True


def require_unused(path: Path) -> None:
    """In this process, where the locks of SQLite and of SQLCipher do not see each other."""
    if is_open(path):
        raise _in_use(path)


def export(source: sqlite3.Connection, target: File) -> None:
    """Copy everything from a connection of SQLCipher to an empty file, whatever their keys."""
    arguments = (target.path.as_uri(), sqlcipher().raw_key(target.key))
    source.execute("ATTACH DATABASE ? AS target KEY ?", arguments)
    source.execute("PRAGMA target.auto_vacuum = INCREMENTAL")
    source.execute("PRAGMA target.journal_mode = OFF").fetchall()
    source.execute("PRAGMA target.synchronous = OFF")
    source.execute("SELECT sqlcipher_export('target')").fetchall()
    for name in ("user_version", "application_id"):
        (value,) = source.execute(f"PRAGMA main.{name}").fetchone()
        source.execute(f"PRAGMA target.{name} = {value}")
    source.execute("DETACH DATABASE target")


def _lock(connection: sqlite3.Connection, path: Path) -> None:
    """SQLite leaves WAL mode only if nobody else has the file open. That also removes the WAL."""
    try:
        connection.execute("PRAGMA main.journal_mode = DELETE").fetchall()
        # Not sooner: in this mode the journal would stay, and end up beside the new file.
        connection.execute("PRAGMA main.locking_mode = EXCLUSIVE").fetchall()
        connection.execute("BEGIN EXCLUSIVE")
        connection.execute("COMMIT")
    except sqlite3.OperationalError as error:
        if primary_code(error) == sqlite3.SQLITE_BUSY:
            raise _in_use(path) from None
        raise
    if connection.execute("PRAGMA main.journal_mode").fetchone() != ("delete",):
        raise _in_use(path)  # Another process opened it between those steps.


def _in_use(path: Path) -> StorageError:
    return StorageError(
        f"{path} is in use, so its key was not changed. Stop the processes that have it open, "
        "run this again, and start them with the new key."
    )


def _verify(file: File) -> None:
    with file.opened() as connection:
        if damage(connection):
            raise StorageError(
                "The key was not changed: the new file failed its check. Run: agent-memory doctor"
            )


def _take_over_access(old: Path, new: Path) -> None:
    """The service must still open the file after root has changed its key."""
    status = old.stat()
    if os.name == "posix":
        with contextlib.suppress(PermissionError):
            os.chown(new, status.st_uid, status.st_gid)
    shutil.copymode(old, new)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
