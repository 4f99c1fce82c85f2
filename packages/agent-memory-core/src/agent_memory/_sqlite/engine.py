"""A SQLite file as an `Engine`."""

import atexit
import contextlib
import glob
import os
import shlex
import sqlite3
import stat
import threading
import time
import weakref
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any, TypeVar

from .._concurrency import after_fork
from .._errors import StorageError
from ..engine import Engine, Transaction
from .errors import explaining
from .file import File, sqlcipher
from .integrity import damage
from .jobs import Job
from .pool import Pool
from .reader import Reader
from .sizes import table_sizes
from .wal import TAKES_TURNS, has_reset_bug, side_files
from .writer import Writer

T = TypeVar("T")

_SCRUB_PATIENCE = 5.0
_RECLAIM_PAGES = 1024
_INCREMENTAL = 2
_STREAMED_ROWS = 64

_engines: "weakref.WeakValueDictionary[Path, SqliteEngine]" = weakref.WeakValueDictionary()
_opening = threading.Lock()


def open_file(location: str | os.PathLike[str], key: str | None = None) -> "SqliteEngine":
    """The engine of a file, which is created if need be. Close it once for each call.

    All who open one file in a process share its engine, and so its writer and its commits.
    """
    file = File(Path(location).expanduser().resolve(), key)
    if key is not None:
        sqlcipher()  # Without it, fail before a file is made.
    with _opening, explaining(file.path):
        if not is_open(file.path):
            _create(file.path)
            engine = _engines[file.path] = SqliteEngine(file)
        elif (engine := _engines[file.path]).file != file:
            # Not by trying it: the other driver would drop this one's locks as it closed.
            raise file.wrong_key(encrypted=engine.file.key is not None)
        engine.users += 1
        return engine


def is_open(path: Path) -> bool:
    """Whether this process has an engine for the file that is now at `path`."""
    engine = _engines.get(path)
    if engine is None or not engine.users:
        return False
    engine.pool.notice_loss()
    return engine.pool.in_place()


def _create(path: Path) -> None:
    """Make sure that there is a file, and that it may be a database."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # In this order, since those of a database that exists appear only after it.
    if any(side.exists() for side in side_files(path)) and not path.exists():
        for side in side_files(path):  # Of a deleted file, which a process may still have open.
            side.unlink(missing_ok=True)
    # Never open a file that exists: closing it would drop this process's locks on it.
    with contextlib.suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise StorageError(f"Cannot use {path}: it is a folder or a device. Name a file.")
    if status.st_size == 1:  # SQLite takes a file of one byte for empty, and would overwrite it.
        raise StorageError(f"Cannot use {path}: file is not a database. Choose another path.")


@atexit.register
def _finish_deferred_writes() -> None:
    for engine in list(_engines.values()):
        engine.flush()
        engine.pool.notice_loss()


class _Forks:
    """No file is opened, and no connection is left open, while the process forks."""

    def before_fork(self) -> None:
        _opening.acquire()
        self._paused = list(_engines.values())
        for engine in self._paused:
            engine.pool.pause()

    def after_fork_in_parent(self) -> None:
        while self._paused:
            self._paused.pop().pool.resume()
        _opening.release()

    def after_fork(self) -> None:
        while self._paused:
            engine = self._paused.pop()
            engine.pool.after_fork()
            engine.writer.after_fork()
        _opening.release()


after_fork(_forks := _Forks())


class SqliteEngine(Engine):
    dialect = "sqlite"

    def __init__(self, file: File) -> None:
        super().__init__()
        self.file = file
        self.path = path = file.path
        self.location = str(path)
        self.users = 0
        self.pool = Pool(file)
        self.writer = Writer(path, self.pool)
        self._reader = Reader(path, self.pool, self.reading)
        with file.checking_key(), self.writer.alone():
            pass  # Opening the writer turns on WAL, or finds that this is no database.

    def read(self, fn: Callable[[Transaction], T]) -> T:
        return self._reader.read(fn)

    def write(self, fn: Callable[[Transaction], T], subject: str | None = None) -> T:
        return self.writer.write(fn)

    async def aread(self, fn: Callable[[Transaction], T]) -> T:
        return await self._reader.aread(fn)

    async def awrite(self, fn: Callable[[Transaction], T], subject: str | None = None) -> T:
        return await self.writer.awrite(fn)

    def defer(
        self,
        fn: Callable[[Transaction], object],
        failed: Callable[[BaseException], None],
        committed: Callable[[], None],
    ) -> None:
        self.writer.submit([Job(fn, lambda job: failed(job.error) if job.error else committed())])

    def flush(self) -> None:
        self.writer.flush()

    @contextlib.asynccontextmanager
    async def aconnect(self) -> AsyncIterator[Any]:
        import aiosqlite

        def connect() -> sqlite3.Connection:
            with explaining(self.path):
                self.pool.check()
                return self.file.connect("ro")

        async with aiosqlite.Connection(connect, _STREAMED_ROWS) as connection:
            yield connection

    def tables(self, tx: Transaction) -> list[str]:
        rows = tx.execute("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name")
        return [name for (name,) in rows if not name.startswith("sqlite_")]

    def sizes(self) -> dict[str, int]:
        return self.read(lambda tx: table_sizes(tx, self.tables(tx)))

    def problems(self) -> list[str]:
        return [
            f"The file is corrupt ({row}). Bring a backup back with `agent-memory restore`."
            for row in self.read(lambda tx: damage(tx, most=5))
        ]

    def exposures(self) -> list[str]:
        leftovers = self.path.parent.glob(f".{glob.escape(self.path.name)}.*")
        return [
            f"A restore or rekey that was cut short left a copy of the data. Delete {folder}"
            for folder in leftovers
            if folder.is_dir()
        ] + [
            f"Anyone on this machine may open {file.name}. Run: chmod 600 {shlex.quote(str(file))}"
            for file in (self.path, *side_files(self.path))
            if os.name == "posix" and file.exists() and file.stat().st_mode & stat.S_IRWXO
        ]

    def reset_bug(self) -> tuple[bool, str]:
        """Whether the data is safe from SQLite's WAL-reset bug, and what to know about that."""
        (version,) = self.read(lambda tx: tx.execute("SELECT sqlite_version()").fetchone())
        if not has_reset_bug(version):
            return True, ""
        avoided = (
            "We avoid it, but let no other program write" if TAKES_TURNS else "Let one process use"
        )
        return TAKES_TURNS, (
            f"SQLite {version} has the WAL-reset bug, which can lose writes. {avoided} this file, "
            "or use a Python with SQLite 3.51.3 or later."
        )

    def scrub(self) -> bool:
        self._rebuild()
        with explaining(self.path), self.writer.alone() as connection:
            return connection.truncate_wal(_SCRUB_PATIENCE)

    def _rebuild(self) -> None:
        with explaining(self.path), self.writer.alone() as connection:
            connection.vacuum()

    def reclaim(self) -> None:
        def pages(tx: Transaction) -> list[int]:
            names = ("auto_vacuum", "freelist_count", "page_count")
            return [tx.execute(f"PRAGMA {name}").fetchone()[0] for name in names]

        def release(tx: Transaction) -> None:
            # Python steps a statement without columns once, and each step frees one page.
            for _ in range(min(pages(tx)[1], _RECLAIM_PAGES)):
                tx.execute("PRAGMA incremental_vacuum(1)").fetchall()

        mode, free, total = self.read(pages)
        if mode == _INCREMENTAL:
            for _ in range(0, free, _RECLAIM_PAGES):
                self.write(release)
                time.sleep(0.005)  # Lets the writers of other processes in.
        elif free * 10 > total:
            self._rebuild()  # Once, for a file that another program began: it is incremental after.
        with explaining(self.path), self.writer.alone() as connection:
            connection.truncate_wal(0)

    def backup(self, path: Path) -> None:
        path = path.expanduser().resolve()
        if path.exists():
            raise StorageError(f"{path} already exists. Choose another name, or delete it first.")
        with explaining(path), File(path, self.file.key).scratch() as partial:
            with partial.opened() as target:
                source = self.pool.take(writable=False)
                try:
                    source.raw.backup(target)
                finally:
                    self.pool.give_back(source)
                # In WAL mode, it could not be opened in a read-only folder.
                target.execute("PRAGMA journal_mode = DELETE")
            partial.path.replace(path)

    def overwrite_from(self, source: File, check: Callable[[], None]) -> None:
        """Replace all data with that of `source`, in one transaction that other processes see.

        `check` runs while no one else can write, and may raise to leave the data as it was.
        """
        with (
            explaining(self.path),
            source.opened() as origin,
            self.writer.alone() as connection,
            connection.turn(),
        ):

            def after_step(status: int, remaining: int, total: int) -> None:
                if status == sqlite3.SQLITE_OK and remaining:
                    check()

            (size,) = origin.execute("PRAGMA page_count").fetchone()
            origin.backup(connection.raw, pages=size - 1, progress=after_step, sleep=0.005)

    def close(self) -> None:
        self.flush()
        with _opening:
            self.users -= 1
            if not self.users:
                self.pool.pause()
                self.pool.resume()
