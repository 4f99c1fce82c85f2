"""The database as plugins and applications see it."""

from __future__ import annotations

import contextvars
import copy
import threading
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any, TypeVar

from .._errors import NestedTransaction, StorageError, UserErased
from .._logging import get_logger
from .._search.cache import Catalog
from .._search.index import Index
from .._twins import blocking, offload, running_loop
from ..engine import Engine, Transaction
from ..limits import checked_id
from . import users

if TYPE_CHECKING:
    from .._search.embedder import Embedder

T = TypeVar("T")

log = get_logger("agent_memory")

_inside: contextvars.ContextVar[tuple[Engine, ...]] = contextvars.ContextVar("inside", default=())


class Database:
    """Runs functions in transactions, from any thread and any event loop."""

    def __init__(self, engine: Engine, embedder: Embedder | None = None) -> None:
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
        if running_loop() is None:
            return self._engine.write(job, subject)
        return await self._engine.awrite(job, subject)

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
