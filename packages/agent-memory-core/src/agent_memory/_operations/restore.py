"""Bringing a backup back, without what was erased or forgotten since it was made."""

import contextlib
import sqlite3
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from .._db import api_keys, erased_records, erased_threads, users
from .._errors import ConfigError, ErasePending, InvalidInput, StorageError
from .._plugins.registry import Registry
from .._plugins.table_owners import reach
from .._search import documents
from .._sqlite import open_file
from .._sqlite.errors import WrongKey, explaining, primary_code
from .._sqlite.file import File
from .._sqlite.integrity import damage
from .._sqlite.rekey import export
from ..engine import Transaction
from ..limits import MAX_ID_BYTES
from ..sql import columns, quoted
from .erase import erase_rows, erase_thread_rows, erasers
from .scrub import finish_scrub, request_scrub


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
                else "The record of erasures was lost with the database: erase again what was "
                "erased or forgotten after this backup, and revoke the keys again.",
                *([f"The damaged file is now {self.damaged_file}."] if self.damaged_file else []),
            ]
        )


@dataclass(frozen=True)
class _Erasures:
    """A database's record of what was erased, and when. Of users and threads it has hashes."""

    users: dict[bytes, tuple[float, str | None]] = field(default_factory=dict)
    threads: dict[tuple[bytes, bytes], int] = field(default_factory=dict)
    revoked_keys: frozenset[bytes] = frozenset()
    records: dict[erased_records.Key, int] = field(default_factory=dict)


def restore_backup(unopened: Registry, backup: Path, skip: Collection[str]) -> Restored:
    """Erase from a private copy first, so that nothing erased returns, even briefly."""
    config = unopened.config
    if "://" in config.db_path:
        raise ConfigError("restore works on a file. Restore a server with pg_restore.")
    live = File(Path(config.db_path).expanduser().resolve(), config.key())
    if live.path == backup.resolve():
        raise InvalidInput(f"{backup} is the database itself. Name a backup of it.")
    known, damaged = _survey(live)
    with explaining(live.path), live.scratch() as scratch:
        _copy_checked(backup, scratch)
        with contextlib.closing(_opened(unopened, scratch.path)) as registry:
            erased = _erase_again(registry, known or _Erasures(), skip)
        aside = _set_aside(live.path) if damaged else None
        with contextlib.closing(open_file(live.path, live.key)) as engine:

            def unchanged() -> None:
                if known is not None and not damaged and engine.read(_erasures) != known:
                    raise StorageError(
                        "Something was revoked or erased meanwhile. Run the restore again."
                    )

            engine.overwrite_from(scratch, unchanged)
    with contextlib.closing(_opened(unopened, live.path)) as registry:
        if obstacle := finish_scrub(registry.db):
            raise ErasePending(f"The backup is restored, but not yet scrubbed. {obstacle} Sweep.")
    return Restored(erased, known is not None, aside)


def _opened(like: Registry, path: Path) -> Registry:
    return like.for_database(like.config.model_copy(update={"db_path": str(path)}))


def _survey(live: File) -> tuple[_Erasures | None, bool]:
    """What can still be read of the erasures, and whether the file is too damaged to write to."""
    known = None
    if not live.path.exists():
        return known, False
    with explaining(live.path):
        try:
            with live.opened() as connection:
                known = _erasures(cast(Transaction, connection))
                return known, bool(damage(connection))
        except sqlite3.DatabaseError as error:
            if primary_code(error) not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
            return known, True


def _tables(tx: Transaction) -> set[str]:
    return {name for (name,) in tx.execute("SELECT name FROM sqlite_master")}


def _erasures(tx: Transaction) -> _Erasures | None:
    tables = _tables(tx)
    if "memory_users" not in tables:
        return None

    def rows(columns: str, table: str) -> list[Any]:
        """None, from a file of an older format that lacks the table."""
        return tx.execute(f"SELECT {columns} FROM {table}").fetchall() if table in tables else []

    threads = rows("thread_digest, user_digest, erased_at", "memory_erased_threads")
    records = rows("plugin, user_digest, note, erased_at", "memory_erased_records")
    return _Erasures(
        users.erasures(tx),
        {(thread, user): at for thread, user, at in threads},
        frozenset(digest for (digest,) in rows("digest", "memory_revoked_keys")),
        {(plugin, user, note): at for plugin, user, note, at in records},
    )


def _copy_checked(backup: Path, scratch: File) -> None:
    with explaining(backup):
        file = File(backup.resolve(), scratch.key)
        # One from before the database had a key is encrypted on its way in.
        encrypt = file.key is not None and file.is_clear()
        with _readable(File(file.path) if encrypt else file, cipher=encrypt) as source:
            if "memory_migrations" not in _tables(cast(Transaction, source)):
                raise InvalidInput(
                    f"{backup} is not a backup of an agent memory. Nothing was changed."
                )
            if damage(source):
                raise StorageError(
                    f"{backup} is corrupt. Nothing was changed; try an older backup."
                )
            if encrypt:
                export(source, scratch)
            else:
                with scratch.opened() as copy:
                    source.backup(copy)


@contextlib.contextmanager
def _readable(backup: File, *, cipher: bool) -> Iterator[sqlite3.Connection]:
    try:
        with backup.opened(cipher=cipher) as connection:
            yield connection
    except WrongKey:
        raise WrongKey(
            f"{backup.path} is encrypted, and encryption_key does not open it. Nothing was "
            "changed. If it has an earlier key, give it the database's key first, with "
            "`agent-memory --db FILE rekey`."
        ) from None


def _erase_again(registry: Registry, known: _Erasures, skip: Collection[str]) -> int:
    reach(registry, "memory_migrations")  # Migrates, and refuses the backup of a newer release.
    # What the backup has on record was erased before it was made. Data under such an id is new.
    before = registry.db.read(_erasures) or _Erasures()
    user_keys = {
        key
        for key, (at, _) in known.users.items()
        if key not in before.users or before.users[key][0] < at
    }
    threads = {key: at for key, at in known.threads.items() if before.threads.get(key, 0) < at}
    records = {key: at for key, at in known.records.items() if before.records.get(key, 0) < at}
    plugins = erasers(registry, "memory_erase", skip).plugins if user_keys else []
    thread_plugins = erasers(registry, "memory_erase_thread", skip).plugins if threads else []
    record_plugins = erasers(registry, "memory_erase_again", skip).plugins if records else []
    notes = defaultdict[tuple[str, bytes], list[str]](list)
    for name, key, note in sorted(records, key=records.__getitem__):
        notes[name, key].append(note)

    def erase(tx: Transaction) -> int:
        user_ids = {users.digest(user_id): user_id for user_id in _users(registry, tx)}
        thread_ids = _thread_ids(registry, tx, {thread for thread, _ in threads})
        whose = {erased_threads.ANYONE: None, **user_ids}
        returning = [
            (thread_ids[t], whose[u]) for t, u in threads if t in thread_ids and u in whose
        ]
        noted = [(p, key) for p in record_plugins for key in user_ids if (p.name, key) in notes]
        for plugin, key in noted:
            own = notes[plugin.name, key]
            registry.call(plugin, "memory_erase_again", tx=tx, user_id=user_ids[key], notes=own)
        for thread_id, user_id in returning:
            erase_thread_rows(registry, dict.fromkeys(thread_plugins), tx, thread_id, user_id)
        for key in (returning_users := user_keys.intersection(user_ids)):
            erase_rows(registry, plugins, tx, user_ids[key])
        for key, (at, readmitted) in known.users.items():
            users.record_erasure(tx, key, at)
            if readmitted is not None:
                users.readmit(tx, readmitted)
        # Last, since the erasure of a user drops the record of their threads and records.
        erased_records.record(tx, known.records)
        tx.executemany(
            "INSERT INTO memory_erased_threads (thread_digest, user_digest, erased_at)"
            " VALUES (?, ?, ?) ON CONFLICT (thread_digest, user_digest)"
            " DO UPDATE SET erased_at = MAX(erased_at, excluded.erased_at)",
            [(*key, at) for key, at in known.threads.items()],
        )
        api_keys.revoke(tx, known.revoked_keys)
        documents.start_new_epoch(tx)
        if returning or returning_users or noted:
            request_scrub(tx)
        return len(returning) + len(returning_users) + len(noted)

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


def _thread_ids(registry: Registry, tx: Transaction, digests: Set[bytes]) -> dict[bytes, str]:
    """The ids that these hashes stand for. Threads have no roster, and each plugin has its own
    name for their column, so every short text is tried until all are found.
    """
    found: dict[bytes, str] = {}
    for table in registry.db.tables(tx):
        for column in map(quoted, columns(tx, table)):
            if len(found) == len(digests):
                return found
            values = tx.execute(
                f"SELECT CAST({column} AS BLOB) FROM {quoted(table)}"
                f" WHERE typeof({column}) = 'text' AND length({column}) <= {MAX_ID_BYTES}"
            )
            for (value,) in values:
                if (
                    key := erased_threads.digest(text := value.decode(errors="replace"))
                ) in digests:
                    found[key] = text
    return found


def _set_aside(live: Path) -> Path:
    aside = live.with_name(f"{live.name}.damaged-{time.strftime('%Y%m%d-%H%M%S')}")
    for suffix in ("-wal", "-shm", ""):
        with contextlib.suppress(FileNotFoundError):
            Path(f"{live}{suffix}").rename(f"{aside}{suffix}")
    return aside
