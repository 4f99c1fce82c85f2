"""The database as plugins and applications see it."""

from __future__ import annotations

import asyncio
import contextvars
import copy
import threading
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from functools import partial
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from .._errors import InvalidInput, NestedTransaction, StorageError, UserErased
from .._logging import get_logger
from .._search.cache import Catalog
from .._search.documents import Texts
from .._search.index import Index
from .._stragglers import Caller
from .._twins import blocking, offload, running_loop
from ..engine import Conflict, Engine, Transaction
from ..limits import checked_id
from . import erased_threads, users
from .batcher import Batch, Batcher, BatchFunction, Item, Result
from .events import Event
from .news import UNHEARD, News

if TYPE_CHECKING:
    from .._search.options import SearchOptions

T = TypeVar("T")

log = get_logger("agent_memory")

_inside: contextvars.ContextVar[tuple[Engine, ...]] = contextvars.ContextVar("inside", default=())


class Listeners(Protocol):
    """The plugins that hear of what happens in the database."""

    def listening(self) -> bool: ...

    def tell(self, events: Sequence[Event]) -> None: ...

    def prepare_thread_deleted(self, tx: Transaction, thread_id: str) -> dict[str, object]: ...

    def thread_deleted(
        self, tx: Transaction, thread_id: str, user_id: str | None, prepared: dict[str, object]
    ) -> None: ...


class Database:
    """Runs functions in transactions, from any thread and any event loop."""

    def __init__(
        self,
        engine: Engine,
        search: SearchOptions | None = None,
        listeners: Listeners | None = None,
    ) -> None:
        self._listeners = listeners
        self._engine = engine
        self._catalog = Catalog(search)
        self._closed = threading.Event()  # Shared with the views.
        self._gate: Callable[[], None] = lambda: None

    @property
    def location(self) -> str:
        """The file's path, or the server's URL without its password."""
        return self._engine.location

    @property
    def dialect(self) -> str:
        """`sqlite` or `postgres`, for the rare statement that the two spell differently."""
        return self._engine.dialect

    async def aread(self, fn: Callable[[Transaction], T]) -> T:
        """Call `fn(tx)` on a snapshot of the committed data. It never waits for the writer."""
        job = self._job(fn, None)
        return self._engine.read(job) if running_loop() is None else await self._engine.aread(job)

    async def awrite(
        self,
        fn: Callable[[Transaction], T],
        user_id: str | int | None = None,
        *,
        subject: str | None = None,
        exclusive: bool = False,
    ) -> T:
        """Call `fn(tx)` and commit. `fn` may run again, so it must have no other side effects.

        With `user_id`, raises `UserErased` and writes nothing if that user was erased.

        `subject` names what is changed, such as a thread, and is the user by default. On a server,
        a process's writes with one subject take turns instead of clashing and being run again.

        `exclusive` is for a long write, such as an import, that touches only the data of
        `user_id`: that user's other writes wait for it, and nobody else's. With no user, it keeps
        out the fast batched writes of `subject`.
        """
        engine, news = self._engine, self._news()
        job = news.collecting(self._job(fn, user_id))
        subject = subject or (None if user_id is None else str(user_id))
        if exclusive:
            return await self._exclusively(job, news, subject, user_id)
        if running_loop() is None:
            engine.stragglers.outlast([subject] if subject else ())
            result = engine.write(job, subject)
            news.tell()
            return result
        await engine.stragglers.aoutlast([subject] if subject else ())
        if news.heard:
            return await engine.awrite_then(job, subject, news.tell)
        return await engine.awrite(job, subject)

    async def _exclusively(
        self,
        job: Callable[[Transaction], T],
        news: News,
        subject: str | None,
        user_id: str | int | None,
    ) -> T:
        user = None if user_id is None else users.digest(checked_id(user_id))
        subjects, stragglers = [subject] if subject else [], self._engine.stragglers
        callers: list[Caller] = []

        def write() -> T:
            stragglers.outlast(subjects)
            with stragglers.running(callers):
                if any(waiter.cancelled() for _, waiter in callers):
                    raise asyncio.CancelledError
                result = self._engine.write_exclusive(job, subject, user)
            news.tell()
            return result

        if running_loop() is None:
            return write()
        waiter = self._in_a_worker(write)
        callers.append((subjects, waiter))
        return await waiter

    def _in_a_worker(self, write: Callable[[], T]) -> asyncio.Future[T]:
        return asyncio.wrap_future(self._engine.writing.submit(write))

    read = blocking(aread)
    write = blocking(awrite)

    def batched_read(
        self,
        fn: BatchFunction[Item, Result],
        *,
        prepare: Callable[[list[Item]], Awaitable[object]] | None = None,
    ) -> Batcher[Item, Result]:
        """A kind of read whose callers, when they wait together, share `fn(tx, items)`.

        `fn` returns a result for each item, or an exception for that caller alone. Queries that it
        executes before it fetches from any take one round trip. `prepare(items)` is a twin that
        runs first, outside the transaction.
        """

        def read(batch: Batch) -> None:
            self._engine.read(partial(self._attempt, batch, fn))

        def aread(batch: Batch) -> Awaitable[None]:
            return self._engine.aread(partial(self._attempt, batch, fn))

        return Batcher(self._check, read, aread, prepare)

    def batched_write(
        self,
        fn: BatchFunction[Item, Result],
        *,
        fast: BatchFunction[Item, Result] | None = None,
        prepare: Callable[[list[Item]], Awaitable[object]] | None = None,
    ) -> Batcher[Item, Result]:
        """`batched_read`, for writes. If `fn` raises, only the caller at fault fails.

        `fast` is tried first, and once. It has no snapshot, so it may rely only on rows that it
        changes, which it checks with `expect`. If it fetches nothing, it takes one round trip.
        If it fails, `fn` does the work. Each calls `admit` for the users that it writes for.
        """

        def commit(batch: Batch, news: News) -> None:
            write, subjects = self._engine.write_batch, batch.subjects
            if fast and batch.first_try:
                job = news.collecting(partial(self._attempt, batch, fast))
                try:
                    return write(job, subjects, fast=True, patient=False)
                except Exception as error:
                    if not batch.may_repeat(error):
                        raise
            job = news.collecting(partial(self._attempt, batch, fn))
            return write(job, subjects, fast=False, patient=len(batch.calls) == 1)

        def write(batch: Batch) -> None:
            stragglers, news = self._engine.stragglers, self._news()
            if stragglers.ahead(batch.subjects):
                if len(batch.calls) > 1:
                    raise Conflict
                stragglers.outlast(batch.subjects)
            if batch.callers:
                with stragglers.running(batch.callers):
                    commit(batch, news)
            else:
                commit(batch, news)
            news.tell()

        def awrite(batch: Batch) -> Awaitable[None]:
            return self._in_a_worker(partial(write, batch))

        return Batcher(self._check, write, awrite, prepare)

    def _attempt(self, batch: Batch, fn: BatchFunction[Any, Any], tx: Transaction) -> None:
        self._engine.pipeline(tx)
        token = _inside.set((*_inside.get(), self._engine))
        try:
            batch.attempt(fn, tx)
        finally:
            _inside.reset(token)

    def expect(self, tx: Transaction, sql: str, params: Sequence[Any] = (), *, rows: int) -> None:
        """In a fast write, run a statement that must find or change exactly that many rows."""
        self._engine.expect(tx, sql, params, rows)

    async def areclaim(self) -> None:
        """Give the space of deleted rows back to the file system, as a sweep does."""
        self._check()
        await offload(self._engine.reclaim)

    reclaim = blocking(areclaim)

    def defer(self, fn: Callable[[Transaction], object], user_id: str | int | None = None) -> None:
        """Queue a write and return at once, for bookkeeping that a crash may lose."""
        job, news = self._job(fn, user_id), self._news()
        self._engine.defer(news.collecting(job), _report, news.tell_soon)

    def admit(self, tx: Transaction, *user_ids: str | int) -> None:
        """The check of `write(fn, user_id=…)`, for several users, or one found on the way."""
        named = {users.digest(user): user for user in map(checked_id, user_ids)}
        if named and not self._engine.guard_users(tx, named):
            users.admit(tx, named)

    def known_users(self, tx: Transaction, candidates: Iterable[str]) -> set[str]:
        """Those of `candidates` that are the id of a user, even of one who was erased."""
        return users.known(tx, candidates)

    def announce(self, tx: Transaction, event: Event) -> None:
        """Have `memory_event` called with `event`, once this write has been committed."""
        if tx.writable:
            News.add(event)

    def prepare_thread_deleted(self, tx: Transaction, thread_id: str) -> dict[str, object]:
        """In a read, let every plugin do its slow work. Give the result to `thread_deleted`."""
        return self._listeners.prepare_thread_deleted(tx, thread_id) if self._listeners else {}

    def thread_deleted(
        self,
        tx: Transaction,
        thread_id: str,
        user_id: str | None,
        prepared: dict[str, object] | None = None,
    ) -> None:
        """Tell every plugin that this write deletes a thread: in `tx`, and after the commit."""
        if self._listeners:
            self._listeners.thread_deleted(tx, thread_id, user_id, prepared or {})
        self.announce(tx, Event("thread_deleted", user_id, thread_id))

    def thread_erased_at(self, tx: Transaction, thread_id: str, user_id: str | None) -> int | None:
        """When `erase_thread` last took this user's thread, so that an older run can be refused.

        The time is in the microseconds of `agent_memory.clock`.
        """
        return erased_threads.erased_at(tx, thread_id, user_id)

    def threads_erased_at(
        self, tx: Transaction, pairs: Sequence[tuple[str, str | None]]
    ) -> list[int | None]:
        """`thread_erased_at` for each `(thread_id, user_id)`, in one statement."""
        return erased_threads.erased_at_each(tx, pairs)

    def tables(self, tx: Transaction) -> list[str]:
        """The names of all tables in the database."""
        return self._engine.tables(tx)

    def aconnect(self) -> AbstractAsyncContextManager[Any]:
        """A read-only async connection, for results too large to hold in memory."""
        self._check()
        return self._engine.aconnect()

    def index(self, name: str, *, embed: object = None, texts: Texts | None = None) -> Index:
        """The search index of that name. `embed` gives it an embedder of its own.

        `texts(tx, [(scope, id), …])` gives the texts of the documents that were put with none.
        """
        if texts is not None:
            self._catalog.set_texts(name, texts)
        if embed is not None:
            self._catalog.set_embedder(name, embed)
        return Index(self, checked_id(name, "The name of an index"))

    @property
    def catalog(self) -> Catalog:
        """What its indexes share in this process. A plugin has no use for it."""
        return self._catalog

    def in_transaction(self) -> bool:
        """Whether the caller runs inside one of this database's transactions."""
        return self._engine in _inside.get()

    def _news(self) -> News:
        listeners = self._listeners
        return News(listeners.tell) if listeners and listeners.listening() else UNHEARD

    def _check(self) -> None:
        if self._closed.is_set():
            raise StorageError(f"{self.location} was closed. Build a new AgentMemory.")
        self._gate()
        if self._engine in _inside.get():
            raise NestedTransaction(
                "A function that runs inside a transaction called the database itself. "
                "Use the tx that it was given, or make the call before or after."
            )

    def _job(
        self, fn: Callable[[Transaction], T], user_id: str | int | None
    ) -> Callable[[Transaction], T]:
        self._check()
        user = None if user_id is None else checked_id(user_id)

        def job(tx: Transaction) -> T:
            token = _inside.set((*_inside.get(), self._engine))
            try:
                if user is not None:
                    self.admit(tx, user)
                return _finished(fn(tx))
            finally:
                _inside.reset(token)

        return job


class RootDatabase(Database):
    """The database with what only the core may use."""

    @property
    def engine(self) -> Engine:
        return self._engine

    def check(self) -> None:
        """Raise if the database cannot be used from here."""
        self._check()

    def write_erasure(self, fn: Callable[[Transaction], T], user_id: str) -> T:
        """An exclusive write for a user, whether or not they were erased before."""
        news = self._news()
        job = news.collecting(self._job(fn, None))
        return blocking(self._exclusively)(job, news, user_id, user_id)

    def gated(self, gate: Callable[[], None]) -> Database:
        """A view of this database whose every call first passes `gate`."""
        view = copy.copy(self)
        view._gate = gate  # noqa: SLF001 - of this very class
        return view

    def close(self) -> None:
        if not self._closed.is_set():
            self._closed.set()
            self._engine.close()


def _finished(result: T) -> T:
    if isinstance(result, CoroutineType):
        result.close()
    if isinstance(result, CoroutineType | AsyncGeneratorType) or (
        isinstance(result, GeneratorType) and result.__name__ != "<genexpr>"
    ):
        raise InvalidInput(
            "The function given to the database is async, or a generator, so its body would never "
            "run. Write a plain def: inside a transaction there is nothing to await."
        )
    return result


def _report(error: BaseException) -> None:
    if isinstance(error, StorageError):
        log.warning("deferred_write_failed", error=str(error))
    elif not isinstance(error, UserErased):
        log.warning("deferred_write_failed", error=type(error).__name__)
