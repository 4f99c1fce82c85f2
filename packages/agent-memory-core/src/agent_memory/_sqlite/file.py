"""A database file with its key, and the way to connect to it."""

import contextlib
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from .._errors import ConfigError
from .._extras import install_command
from .errors import WrongKey, primary_code

LOCK_TIMEOUT = 30.0
"""Seconds to wait for the lock of a process that shows no sign of work."""

_CLEAR_HEADER = b"SQLite format 3\0"
_PAGE = 4096


@dataclass(frozen=True)
class File:
    """`path` is absolute. `key` is 64 hex digits, or `None` for a file in clear."""

    path: Path
    key: str | None = field(default=None, repr=False)

    def connect(
        self, mode: str = "rw", *, timeout: float = LOCK_TIMEOUT, cipher: bool = False, **more: Any
    ) -> sqlite3.Connection:
        """With `cipher`, it is a connection of SQLCipher even if there is no key."""
        uri = f"{self.path.as_uri()}?mode={mode}"
        options: dict[str, Any] = {"timeout": timeout, "uri": True, **more}
        if self.key is None and not cipher:
            connection: sqlite3.Connection = sqlite3.connect(uri, **options)
        else:
            connection = sqlcipher().connect(uri, self.key, **options)
        return connection

    @contextlib.contextmanager
    def opened(self, **options: Any) -> Iterator[sqlite3.Connection]:
        """A connection for one job, which commits each statement."""
        mode = "rw" if os.access(self.path, os.W_OK) else "ro"
        with contextlib.closing(self.connect(mode, isolation_level=None, **options)) as connection:
            with self.checking_key():
                connection.execute("PRAGMA schema_version").fetchall()
            yield connection

    @contextlib.contextmanager
    def checking_key(self) -> Iterator[None]:
        """Around a first read: tell a missing or wrong key from a file that is no database."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            if primary_code(error) == sqlite3.SQLITE_NOTADB:
                if self.key is not None and self.is_clear():
                    raise self.wrong_key(encrypted=False) from None
                if self._looks_encrypted():
                    raise self.wrong_key(encrypted=True) from None
            raise

    def wrong_key(self, *, encrypted: bool) -> WrongKey:
        if not encrypted:
            return WrongKey(
                f"{self.path} is not encrypted, but encryption_key is set. "
                "Encrypt the file with `agent-memory rekey`, or unset the key."
            )
        cause = "encryption_key is not set" if self.key is None else "encryption_key is not its key"
        return WrongKey(
            f"{self.path} is encrypted, and {cause}. Set the key that it was written with. "
            "If no key opens it, it is not a database any more: move it away."
        )

    # To read the file by hand drops this process's locks on it, so these two are only for a
    # file that it is not using.

    def is_clear(self) -> bool:
        with self.path.open("rb") as stream:
            return stream.read(len(_CLEAR_HEADER)) == _CLEAR_HEADER

    def _looks_encrypted(self) -> bool:
        """SQLCipher leaves no mark: its file is whole pages, and all of them look random."""
        pages, rest = divmod(self.path.stat().st_size, _PAGE)
        with self.path.open("rb") as stream:

            def is_random(page: int) -> bool:
                stream.seek(page * _PAGE)
                return len(set(stream.read(_PAGE))) > 240

            # Most, since damage may have made one page look like the other kind.
            sample = range(0, pages, max(1, pages // 16))
            return not rest and 2 * sum(map(is_random, sample)) > len(sample)

    @contextlib.contextmanager
    def scratch(self) -> Iterator["File"]:
        """An empty private file with the same key, on the same file system, removed afterwards."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        prefix = f".{self.path.name}."
        with tempfile.TemporaryDirectory(prefix=prefix, dir=self.path.parent) as folder:
            path = Path(folder, self.path.name)
            path.touch(0o600)
            yield File(path, self.key)


def sqlcipher() -> ModuleType:
    try:
        from . import cipher
    except ImportError:
        raise ConfigError(
            f"An encryption_key needs the package sqlcipher3. {install_command('encrypted')}"
        ) from None
    return cipher
