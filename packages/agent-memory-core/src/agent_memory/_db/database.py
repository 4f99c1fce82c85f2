"""The database as plugins and applications see it."""

from __future__ import annotations

import asyncio
import contextvars
import copy
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from .._errors import NestedTransaction, StorageError, UserErased
from .._logging import get_logger
from .._search.cache import Catalog
from .._search.index import Index
from .._twins import blocking, offload, running_loop
from ..engine import Engine, Transaction
from ..limits import checked_id
from . import erased_threads, users
from .events import Event

if TYPE_CHECKING:
    from .._search.embedder import Embedder

T = TypeVar("T")

log = get_logger("agent_memory")

_inside: contextvars.ContextVar[tuple[Engine, ...]] = contextvars.ContextVar("inside", default=())


_announced: contextvars.ContextVar[list[Event] | None] = contextvars.ContextVar(
    "announced", default=None
)


class Listeners(Protocol):
    """The plugins that hear of what happens in the database."""

    def listening(self) -> bool: ...

    def tell(self, events: Sequence[Event]) -> None: ...

    def thread_deleted(self, tx: Transaction, thread_id: str, user_id: str | None) -> None: ...


class Database:
    """Runs functions in transactions, from any thread and any event loop."""

    def __init__(
        self, engine: Engine, embedder: Embedder | None = None, listeners: Listeners | None = None
    ) -> None:
        self._listeners = listeners
        self._engine = engine
        self._catalog = Catalog(embedder)
        self._closed = threading.Event()  # Shared with the views.
        self._gate: Callable[[], None] = lambda: None

    @property
    def location(self) -> str:
        """The file's path, or the server's URL without its password."""
        return self._engine.location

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
    ) -> T:
        """Call `fn(tx)` and commit. `fn` may run again, so it must have no other side effects.

        With `user_id`, raises `UserErased` and writes nothing if that user was erased.

        `subject` names what is changed, such as a thread, and is the user by default. On a server,
        a process's writes with one subject take turns instead of clashing and being run again.
        """
        job = self._job(fn, user_id)
        subject = subject or (None if user_id is None else str(user_id))
        if not (self._listeners and self._listeners.listening()):
            return await self._commit(job, subject)
        told = self._commit_and_tell(job, subject, self._listeners)
        # A write that is cancelled may still commit, and then its events are still due.
        return await (told if running_loop() is None else asyncio.shield(told))

    async def _commit(self, job: Callable[[Transaction], T], subject: str | None) -> T:
        if running_loop() is None:
            return self._engine.write(job, subject)
        return await self._engine.awrite(job, subject)

    async def _commit_and_tell(
        self, job: Callable[[Transaction], T], subject: str | None, listeners: Listeners
    ) -> T:
        def collecting(tx: Transaction) -> tuple[T, list[Event]]:
            events: list[Event] = []
            token = _announced.set(events)
            try:
                return job(tx), events
            finally:
                _announced.reset(token)

        result, events = await self._commit(collecting, subject)
        if events:
            await offload(lambda: listeners.tell(events))
        return result

    read = blocking(aread)
    write = blocking(awrite)

    async def areclaim(self) -> None:
        """Give the space of deleted rows back to the file system, as a sweep does."""
        self._check()
        await offload(self._engine.reclaim)

    reclaim = blocking(areclaim)

    def defer(self, fn: Callable[[Transaction], object], user_id: str | int | None = None) -> None:
        """Queue a write and return at once, for bookkeeping that a crash may lose."""
        self._engine.defer(self._job(fn, user_id), _report)

    def admit(self, tx: Transaction, *user_ids: str | int) -> None:
        """The check of `write(fn, user_id=…)`, for several users, or one found on the way."""
        users.admit(tx, map(checked_id, user_ids))

    def announce(self, tx: Transaction, event: Event) -> None:
        """Have `memory_event` called with `event`, once this write has been committed."""
        if tx.writable and (events := _announced.get()) is not None:
            events.append(event)

    def thread_deleted(self, tx: Transaction, thread_id: str, user_id: str | None) -> None:
        """Tell every plugin that this write deletes a thread: in `tx`, and after the commit."""
        if self._listeners:
            self._listeners.thread_deleted(tx, thread_id, user_id)
        self.announce(tx, Event("thread_deleted", user_id, thread_id))

    def thread_erased_at(self, tx: Transaction, thread_id: str, user_id: str | None) -> int | None:
        """When `erase_thread` last took this user's thread, so that an older run can be refused.

        The time is in the microseconds of `agent_memory.clock`.
        """
        return erased_threads.erased_at(tx, thread_id, user_id)

    def tables(self, tx: Transaction) -> list[str]:
        """The names of all tables in the database."""
        return self._engine.tables(tx)

    def aconnect(self) -> AbstractAsyncContextManager[Any]:
        """A read-only async connection, for results too large to hold in memory."""
        self._check()
        return self._engine.aconnect()

    def index(self, name: str, *, embed: object = None) -> Index:
        """The search index of that name. `embed` gives it an embedder of its own."""
        if embed is not None:
            self._catalog.set_embedder(name, embed)
        return Index(
            self, self._catalog, self._in_transaction, checked_id(name, "The name of an index")
        )

    def _in_transaction(self) -> bool:
        return self._engine in _inside.get()

    def _check(self) -> None:
        if self._closed.is_set():
            raise StorageError(f"{self.location} was closed. Build a new AgentMemory.")
        self._gate()
        if self._in_transaction():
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
                    users.admit(tx, [user])
                return fn(tx)
            finally:
                _inside.reset(token)

        return job


class RootDatabase(Database):
    """The database with what only the core may use."""

    @property
    def engine(self) -> Engine:
        return self._engine

    @property
    def catalog(self) -> Catalog:
        return self._catalog

    def check(self) -> None:
        """Raise if the database cannot be used from here."""
        self._check()

    def gated(self, gate: Callable[[], None]) -> Database:
        """A view of this database whose every call first passes `gate`."""
        view = copy.copy(self)
        vars(view)["_gate"] = gate
        return view

    def close(self) -> None:
        if not self._closed.is_set():
            self._closed.set()
            self._engine.close()


def _report(error: BaseException) -> None:
    if isinstance(error, StorageError):
        log.warning("deferred_write_failed", error=str(error))
    elif not isinstance(error, UserErased):
        log.warning("deferred_write_failed", error=type(error).__name__)
