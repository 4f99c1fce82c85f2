"""What a database engine provides. A plugin returns one from `memory_engine`."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, Protocol, TypeVar

from ._stragglers import Stragglers
from ._twins import Workers, offload

__all__ = ["Conflict", "Cursor", "Engine", "Transaction"]

T = TypeVar("T")


class Conflict(Exception):
    """A batch met what it did not expect, or would have to wait. It is run again, more slowly."""


class Cursor(Protocol):
    """The part of a DB-API cursor that every engine has. Rows are tuples."""

    @property
    def rowcount(self) -> int: ...

    @property
    def description(self) -> Any: ...

    def fetchone(self) -> Any: ...

    def fetchmany(self, size: int = ...) -> list[Any]: ...

    def fetchall(self) -> list[Any]: ...

    def __iter__(self) -> Iterator[Any]: ...


class Transaction(Protocol):
    """What a function given to `db.read` or `db.write` works with. It ends with that function."""

    writable: bool
    """Whether this is a write, whose changes may yet be rolled back."""

    def execute(self, sql: str, params: Sequence[Any] = ()) -> Cursor:
        """Run one statement, with `?` placeholders."""

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]]) -> Cursor:
        """Run one statement once for each row."""


class Engine(ABC):
    """Runs functions in transactions. Safe for any thread, and in a forked child.

    The plain methods block, and are never called on an event loop's thread. Trouble with the
    storage is a `StorageError`; an error of the function itself passes through.
    """

    dialect: str
    """`"sqlite"` or `"postgres"`: picks the form of a migration."""

    location: str
    """Where the data is, for messages. It holds no password."""

    def __init__(self) -> None:
        # Two pools, so that reads do not queue behind writes that wait for a lock.
        self.reading = Workers("read")
        self.writing = Workers("write")
        self.stragglers = Stragglers()

    @abstractmethod
    def read(self, fn: Callable[[Transaction], T]) -> T:
        """Call `fn` on one snapshot of the committed data."""

    @abstractmethod
    def write(self, fn: Callable[[Transaction], T], subject: str | None = None) -> T:
        """Call `fn` as if no other write ran, perhaps more than once, and commit durably.

        Writes with one `subject` are likely to touch the same rows.
        """

    async def aread(self, fn: Callable[[Transaction], T]) -> T:
        """`read`, from an event loop."""
        return await asyncio.wrap_future(self.reading.submit(lambda: self.read(fn)))

    @abstractmethod
    async def awrite(self, fn: Callable[[Transaction], T], subject: str | None = None) -> T:
        """`write`, from an event loop.

        One that is cancelled may still commit, but only ahead of what its caller then defers, or
        writes with the same `subject`.
        """

    @abstractmethod
    def defer(
        self,
        fn: Callable[[Transaction], object],
        failed: Callable[[BaseException], None],
        committed: Callable[[], None],
    ) -> None:
        """Start a write and return at once, from any thread. `close` waits for it.

        Afterwards one of the two functions is called. Both return at once.
        """

    # The methods from here to `migrate` have defaults that are right for any engine. One whose
    # writes run side by side, or across a network, gains by having its own.

    async def awrite_then(
        self, fn: Callable[[Transaction], T], subject: str | None, committed: Callable[[], None]
    ) -> T:
        """`awrite`, and then `committed()` off the loop, even if the caller is cancelled."""

        async def both() -> T:
            result = await self.awrite(fn, subject)
            await offload(committed)
            return result

        return await asyncio.shield(both())

    def write_batch(
        self,
        fn: Callable[[Transaction], T],
        subjects: Collection[str],
        *,
        fast: bool,
        patient: bool,
    ) -> T:
        """`write`, for a batch. Unless `patient`, it may raise `Conflict` rather than wait.

        A `fast` one needs no snapshot, since `fn` states with `expect` what it relies on. It must
        not be run twice, nor beside a `write_exclusive` of one of its subjects or users.
        """
        return self.write(fn, min(subjects, default=None))

    def write_exclusive(
        self, fn: Callable[[Transaction], T], subject: str | None, user: bytes | None
    ) -> T:
        """`write`, ahead of all other writes of the user with this digest, or else of `subject`."""
        return self.write(fn, subject)

    def pipeline(self, tx: Transaction) -> None:  # noqa: B027
        """From now on, a query of `tx` need not run before its rows are fetched."""

    def expect(self, tx: Transaction, sql: str, params: Sequence[Any], rows: int) -> None:
        """Run a statement. Raise `Conflict`, by the commit, unless it finds or changes `rows`."""
        cursor = tx.execute(sql, params)
        if (len(cursor.fetchall()) if cursor.description else cursor.rowcount) != rows:
            raise Conflict

    def guard_users(self, tx: Transaction, users: Mapping[bytes, str]) -> bool:
        """Hear whom a write is for, by digest. True if the engine admits them itself."""
        return False

    def migrate(self, fn: Callable[[Transaction], T]) -> T:
        """`write`, for a function that changes tables while other processes may do the same."""
        return self.write(fn)

    @abstractmethod
    def aconnect(self) -> AbstractAsyncContextManager[Any]:
        """A read-only async connection that streams results."""

    @abstractmethod
    def tables(self, tx: Transaction) -> list[str]:
        """The names of all tables."""

    def pages(self, tx: Transaction, sql: str, size: int) -> Iterator[list[Any]]:
        """The rows of a query, a page at a time, without holding them all in memory."""
        cursor = tx.execute(sql)
        while rows := cursor.fetchmany(size):
            yield rows

    @abstractmethod
    def sizes(self) -> dict[str, int]:
        """The bytes of each table with its indexes; empty if the engine cannot tell."""

    @abstractmethod
    def problems(self) -> list[str]:
        """What is wrong with the storage itself, each with what to do."""

    def exposures(self) -> list[str]:
        """Ways in which others on the machine could read the data, each with what to do."""
        return []

    @abstractmethod
    def scrub(self) -> bool:
        """Remove deleted rows from the storage, as far as it allows. False if it is blocked."""

    @abstractmethod
    def reclaim(self) -> None:
        """Give free space back to the file system, without holding writers up for long."""

    @abstractmethod
    def backup(self, path: Path) -> None:
        """Write a consistent copy to a new file, while others go on working."""

    @abstractmethod
    def close(self) -> None:
        """Finish deferred writes and let go of the connections."""
