"""A SQLite file as an `Engine`."""

import atexit
import contextlib
import glob
import os
import shlex
import sqlite3
import stat
import tempfile
import threading
import time
import weakref
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from .._concurrency import after_fork
from .._errors import StorageError
from ..engine import Engine, Transaction
from .errors import explaining
from .jobs import Job
from .pool import Pool
from .reader import Reader
from .writer import Writer, truncate_wal

T = TypeVar("T")

_SCRUB_PATIENCE = 5.0
_RECLAIM_PAGES = 1024
_INCREMENTAL = 2

_engines: "weakref.WeakValueDictionary[tuple[Path, int], SqliteEngine]" = (
    weakref.WeakValueDictionary()
)
_opening = threading.Lock()


def open_file(location: str | os.PathLike[str]) -> "SqliteEngine":
    """The engine of a file, which is created if need be. Close it once for each call.

    All who open one file in a process share its engine, and so its writer and its commits.
    """
    path = Path(location).expanduser().resolve()
    with _opening, explaining(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        # Never open a file that exists: closing it would drop this process's locks on it.
        with contextlib.suppress(FileExistsError):
            path.touch(0o600, exist_ok=False)
        key = (path, _checked(path).st_ino)
        engine = _engines.get(key)
        if engine is None or not engine.users:
            engine = _engines[key] = SqliteEngine(path)
        engine.users += 1
        return engine


def _checked(path: Path) -> os.stat_result:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise StorageError(f"Cannot use {path}: it is a folder or a device. Name a file.")
    if status.st_size == 1:  # SQLite takes a file of one byte for empty, and would overwrite it.
        raise StorageError(f"Cannot use {path}: file is not a database. Choose another path.")
    return status


@atexit.register
def _finish_deferred_writes() -> None:
    for engine in list(_engines.values()):
        engine.flush()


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

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self.location = str(path)
        self.users = 0
        self.pool = Pool(path)
        self.writer = Writer(path, self.pool)
        self._reader = Reader(path, self.pool, self.reading)
        with self.writer.alone():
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
        self, fn: Callable[[Transaction], object], failed: Callable[[BaseException], None]
    ) -> None:
        self.defer_then(fn, failed, lambda: None)

    def defer_then(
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

        async with aiosqlite.connect(f"{self.path.as_uri()}?mode=ro", uri=True) as connection:
            yield connection

    def tables(self, tx: Transaction) -> list[str]:
        rows = tx.execute("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name")
        return [name for (name,) in rows if not name.startswith("sqlite_")]

    def sizes(self) -> dict[str, int]:
        def measure(tx: Transaction) -> dict[str, int]:
            if ("ENABLE_DBSTAT_VTAB",) not in tx.execute("PRAGMA compile_options").fetchall():
                return {}
            return dict(
                tx.execute(
                    "SELECT tbl_name, SUM(pgsize) FROM dbstat JOIN sqlite_master USING (name)"
                    " GROUP BY tbl_name"
                )
            )

        return self.read(measure)

    def problems(self) -> list[str]:
        damage = self.read(lambda tx: tx.execute("PRAGMA integrity_check(5)").fetchall())
        return [
            f"The file is corrupt ({row}). Bring a backup back with `agent-memory restore`."
            for (row,) in damage
            if row != "ok"
        ]

    def exposures(self) -> list[str]:
        leftovers = self.path.parent.glob(f".{glob.escape(self.path.name)}.*")
        return [
            f"A restore that was cut short left a copy of the data. Delete {folder}"
            for folder in leftovers
            if folder.is_dir()
        ] + [
            f"Anyone on this machine may open {file.name}. Run: chmod 600 {shlex.quote(str(file))}"
            for file in (Path(f"{self.path}{suffix}") for suffix in ("", "-wal", "-shm"))
            if os.name == "posix" and file.exists() and file.stat().st_mode & stat.S_IRWXO
        ]

    def scrub(self) -> bool:
        self._rebuild()
        with explaining(self.path), self.writer.alone() as connection:
            return truncate_wal(connection, _SCRUB_PATIENCE)

    def _rebuild(self) -> None:
        with explaining(self.path), self.writer.alone() as connection:
            # VACUUM builds a whole second copy, which may not fit in memory.
            connection.insist("PRAGMA temp_store = FILE")
            try:
                connection.insist("PRAGMA auto_vacuum = INCREMENTAL")
                connection.insist("VACUUM")
            finally:
                connection.insist("PRAGMA temp_store = MEMORY")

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
            truncate_wal(connection, 0)

    def backup(self, path: Path) -> None:
        path = path.expanduser().resolve()
        if path.exists():
            raise StorageError(f"{path} already exists. Choose another name, or delete it first.")
        with explaining(path), scratch_beside(path) as partial:
            with contextlib.closing(sqlite3.connect(partial)) as target:
                source = self.pool.take(writable=False)
                try:
                    source.raw.backup(target)
                finally:
                    self.pool.give_back(source, writable=False)
                # In WAL mode, it could not be opened in a read-only folder.
                target.execute("PRAGMA journal_mode = DELETE")
            partial.replace(path)

    def overwrite_from(self, source: Path, check: Callable[[], None]) -> None:
        """Replace all data with that of `source`, in one transaction that other processes see.

        `check` runs while no one else can write, and may raise to leave the data as it was.
        """
        with (
            explaining(self.path),
            contextlib.closing(sqlite3.connect(source)) as origin,
            self.writer.alone() as connection,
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


@contextlib.contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """An empty private file on the same file system as `path`, removed afterwards."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.", dir=path.parent) as folder:
        scratch = Path(folder, path.name)
        scratch.touch(0o600)
        yield scratch
