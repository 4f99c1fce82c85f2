"""Bringing a backup back, without the users who were erased since it was made."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from .._config import MemoryPluginConfig
from .._db import users
from .._errors import ConfigError, ErasePending, InvalidInput, StorageError
from .._plugins.registry import Registry
from .._plugins.table_owners import reach
from .._search import documents
from .._sqlite import open_file
from .._sqlite.engine import scratch_beside
from .._sqlite.errors import explaining, primary_code
from ..engine import Transaction
from ..sql import columns, quoted
from .erase import erase_rows, erasers, finish_scrub, request_scrub

Erasures = dict[bytes, tuple[float, str | None]]


@dataclass(frozen=True)
class Restored:
    erased_again: int
    erasures_known: bool
    damaged_file: Path | None

    def describe(self) -> str:
        return " ".join(
            [
                f"Erasures applied again: {self.erased_again}."
                if self.erasures_known
                else "The record of erasures was lost with the database: erase again whoever was "
                "erased after this backup.",
                *([f"The damaged file is now {self.damaged_file}."] if self.damaged_file else []),
            ]
        )


def restore_backup(config: MemoryPluginConfig, backup: Path, skip: Collection[str]) -> Restored:
    """Mend a private copy first, so that the erased never return to the live file, even briefly."""
    if "://" in config.db_path:
        raise ConfigError("restore works on a file. Restore a server with pg_restore.")
    live = Path(config.db_path).expanduser().resolve()
    if live == backup.resolve():
        raise InvalidInput(f"{backup} is the database itself. Name a backup of it.")
    known, damaged = _survey(live)
    with explaining(live), scratch_beside(live) as scratch:
        _copy_checked(backup, scratch)
        with contextlib.closing(_opened(config, scratch)) as registry:
            erased = _erase_again(registry, known or {}, skip)
        aside = _set_aside(live) if damaged else None
        with contextlib.closing(open_file(live)) as engine:

            def unchanged() -> None:
                if known is not None and not damaged and engine.read(users.erasures) != known:
                    raise StorageError("A user was erased meanwhile. Run the restore again.")

            engine.overwrite_from(scratch, unchanged)
    with contextlib.closing(_opened(config, live)) as registry:
        if obstacle := finish_scrub(registry.db):
            raise ErasePending(f"The backup is restored, but not yet scrubbed. {obstacle} Sweep.")
    return Restored(erased, known is not None, aside)


def _opened(config: MemoryPluginConfig, path: Path) -> Registry:
    registry = Registry(config.model_copy(update={"db_path": str(path)}))
    registry.discover()
    return registry


@contextlib.contextmanager
def _existing(path: Path) -> Iterator[sqlite3.Connection]:
    mode = "rw" if os.access(path, os.W_OK) else "ro"
    connection = sqlite3.connect(f"{path.resolve().as_uri()}?mode={mode}", 30, uri=True)
    with contextlib.closing(connection):
        yield connection


def _survey(live: Path) -> tuple[Erasures | None, bool]:
    """What can still be read of the erasures, and whether the file is too damaged to write to."""
    known = None
    if not live.exists():
        return known, False
    with explaining(live), _existing(live) as connection:
        try:
            if "memory_users" in _tables(connection):
                known = users.erasures(cast(Transaction, connection))
            return known, connection.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]
        except sqlite3.DatabaseError as error:
            if primary_code(error) not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
            return known, True


def _tables(connection: sqlite3.Connection) -> set[str]:
    return {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}


def _copy_checked(backup: Path, scratch: Path) -> None:
    with explaining(backup), _existing(backup) as source, _existing(scratch) as copy:
        if "memory_migrations" not in _tables(source):
            raise InvalidInput(f"{backup} is not a backup of an agent memory. Nothing was changed.")
        source.backup(copy)
        if copy.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
            raise StorageError(f"{backup} is corrupt. Nothing was changed; try an older backup.")


def _erase_again(registry: Registry, known: Erasures, skip: Collection[str]) -> int:
    reach(registry, "memory_migrations")  # Migrates, and refuses the backup of a newer release.
    in_backup = registry.db.read(users.erasures)
    since = {
        key for key, (at, _) in known.items() if key not in in_backup or in_backup[key][0] < at
    }
    plugins = erasers(registry, skip) if since else []

    def erase(tx: Transaction) -> int:
        returning = [user for user in _users(registry, tx) if users.digest(user) in since]
        for user_id in returning:
            erase_rows(registry, plugins, tx, user_id)
        for key, (at, readmitted) in known.items():
            users.record_erasure(tx, key, at)
            if readmitted is not None:
                users.readmit(tx, readmitted)
        documents.start_new_epoch(tx)
        return len(returning)

    erased = registry.db.write(erase)
    if obstacle := finish_scrub(registry.db):
        raise StorageError(f"Nothing was changed: the backup's copy was not scrubbed. {obstacle}")
    # For the live file's own old pages and WAL, even if the restore is cut short after the swap.
    registry.db.write(request_scrub)
    return erased


def _users(registry: Registry, tx: Transaction) -> set[str]:
    """Every id in a column named `user_id`, which includes the roster of all who wrote."""
    return {
        str(user_id)
        for table in registry.db.tables(tx)
        if "user_id" in columns(tx, table)
        for (user_id,) in tx.execute(f"SELECT DISTINCT user_id FROM {quoted(table)}")
        if user_id is not None
    }


def _set_aside(live: Path) -> Path:
    aside = live.with_name(f"{live.name}.damaged-{time.strftime('%Y%m%d-%H%M%S')}")
    for suffix in ("-wal", "-shm", ""):
        with contextlib.suppress(FileNotFoundError):
            Path(f"{live}{suffix}").rename(f"{aside}{suffix}")
    return aside
