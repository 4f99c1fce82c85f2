"""The service: LangGraph's `BaseStore`, and what is built on it."""

import contextvars
import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import chain
from typing import Any, Literal

from langchain_core.stores import BaseStore as KeyValueStore
from langgraph.cache.base import BaseCache
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.store.base import (
    NOT_PROVIDED,
    BaseStore,
    GetOp,
    Item,
    NotProvided,
    Op,
    Result,
    SearchItem,
    SearchOp,
)

from agent_memory import AgentMemory, Transaction, blocking, get_logger
from agent_memory.engine import Conflict
from agent_memory.phrases import Phrase

from . import inputs
from .batch.plan import Delete, Get, Step, Update, prepare, search
from .batch.run import Aftermath, Outcome, Tables, get_each, run
from .cache.nodes import NodeCache
from .cache.results import Results
from .items import retention
from .items.find import holding
from .items.table import Put
from .key_value import KeyValue
from .namespaces import namespace_of

log = get_logger("agent_memory.store")


class Store(BaseStore):
    """A LangGraph store that ranks by words, expires items, and knows whose they are.

    Take it from `AgentMemory.store` or `get_store`. Any thread and any event loop may use it.
    """

    supports_ttl = True

    def __init__(self, tables: Tables) -> None:
        self._tables, self._db, self._planner = tables, tables.db, tables.planner
        self._gets = self._db.batched_read(partial(get_each, tables))
        self._writes = self._db.batched_write(
            partial(run, tables),
            fast=None if tables.cap else partial(_only_puts, tables),
            prepare=partial(prepare, tables.index),
        )
        self.ttl_config = {
            "default_ttl": self._planner.default_minutes,
            "refresh_on_read": self._planner.refresh_on_read,
            "omit_expired": True,
        }

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """Run operations in order, all or none. A read sees the puts before it."""
        return await self._run([self._planner.step(op) for op in ops])

    async def aput(
        self,
        namespace: tuple[str, ...],
        key: str,
        value: Mapping[str, Any],
        index: Literal[False] | list[str] | None = None,
        *,
        ttl: float | NotProvided | None = NOT_PROVIDED,
    ) -> None:
        """Store an item. `index` names the fields to search, and `ttl` is in minutes.

        With no `ttl` the item gets the configured one; with `ttl=None` it never expires.
        """
        if isinstance(ttl, NotProvided):
            ttl = (self.ttl_config or {}).get("default_ttl")
        elif ttl is None:
            ttl = math.inf
        steps = [self._planner.write(namespace, str(key), value, index, ttl)]
        _, after = await self._writes.acall(steps, self._subjects(steps))
        if after.evicted:
            self._follow_up(after)

    async def aget(
        self, namespace: tuple[str, ...], key: str, *, refresh_ttl: bool | None = None
    ) -> Item | None:
        """An item, or `None`. With `refresh_ttl`, reading it puts off its expiry."""
        if refresh_ttl is None:
            refresh_ttl = (self.ttl_config or {}).get("refresh_on_read", True)
        get = Get(inputs.checked_path(namespace), inputs.checked_key(str(key)), refresh_ttl)
        item, after = await self._gets.acall(get)
        if after.uses:
            self._follow_up(after)
        return item

    async def aupdate(
        self,
        namespace: tuple[str, ...],
        key: str,
        fn: Callable[[Any], Mapping[str, Any]],
        default: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        """Replace a value with `fn(value)`, atomically across processes, and return the new one.

        `fn` gets a copy of `default` if there is no item. It may run more than once and holds up
        other writers, so it should only compute. The item keeps its `ttl` and `index`.
        """
        path, key = inputs.writable_path(namespace), inputs.checked_key(str(key))
        change = partial(_with_variables, contextvars.copy_context(), fn)
        stored: dict[str, Any] = (await self._run([Update(path, key, change, default)]))[0]
        await self._tables.index.areindex(path, [key])
        return stored

    async def apeek(self, namespace: tuple[str, ...], key: str) -> Item | None:
        """`get` that leaves no trace: it puts off neither the item's expiry nor its eviction."""
        step = self._planner.step(GetOp(namespace, str(key), refresh_ttl=False))
        item: Item | None = (await self._read([step]))[0][0]
        return item

    async def abrowse(
        self,
        namespace: tuple[str, ...],
        query: str = "",
        *,
        nested: bool = False,
        filter: dict[str, Any] | None = None,
        limit: int = 10,
        offset: int = 0,
    ) -> list[SearchItem]:
        """`search` that leaves no trace, in one namespace, or with `nested` in all under it too."""
        op = SearchOp(namespace, filter, limit, offset, query, refresh_ttl=False)
        found: list[SearchItem] = (await self._read([search(op, nested=nested)]))[0][0]
        return found

    async def afind(self, namespace: tuple[str, ...], text: str, *, limit: int = 10) -> list[Item]:
        """The items at or under a namespace whose key or value holds `text`. It leaves no trace."""
        path, most = inputs.checked_path(namespace), inputs.checked_count(limit, "limit")
        phrase = Phrase(text)
        return await self._db.aread(lambda tx: holding(tx, self._db.dialect, path, phrase, most))

    batch = blocking(abatch)  # type: ignore[arg-type]
    put = blocking(aput)  # type: ignore[arg-type]
    get = blocking(aget)  # type: ignore[arg-type]
    update = blocking(aupdate)
    peek = blocking(apeek)
    browse = blocking(abrowse)
    find = blocking(afind)

    def key_value(self, namespace: tuple[str, ...]) -> KeyValueStore[str, Any]:
        """A namespace as a LangChain key-value store, for bytes, JSON values and `Document`s."""
        return KeyValue(self, self._db, namespace)

    def node_cache(self, *, serde: SerializerProtocol | None = None) -> BaseCache[Any]:
        """A cache for `compile(cache=…)`, in which each user has entries of their own."""
        return NodeCache(Results(self._db, "node", self._planner.default_ttl, serde))

    async def _run(self, steps: list[Step]) -> list[Any]:
        if subjects := self._subjects(steps):
            results, after = await self._writes.acall(steps, subjects)
        else:
            results, after = await self._read(steps)
        self._follow_up(after)
        return results

    def _follow_up(self, after: Aftermath) -> None:
        if uses := after.uses:
            after.uses = []
            self._db.defer(lambda tx: retention.record_uses(tx, uses))
        while after.evicted:
            path, count = after.evicted.popitem()
            limit = self._tables.cap
            log.warning("items_evicted", namespace=namespace_of(path), count=count, limit=limit)

    async def _read(self, steps: list[Step]) -> Outcome:
        await prepare(self._tables.index, [steps])
        return (await self._db.aread(partial(run, self._tables, calls=[steps])))[0]

    def _subjects(self, steps: list[Step]) -> set[str]:
        """Writes to one item keep their order. All but plain puts take turns in a namespace."""
        subjects = set()
        for step in steps:
            if isinstance(step, (Put, Delete, Update)):
                subjects.add(f"{step.path} {step.key}")
                if self._tables.cap or not isinstance(step, Put):
                    subjects.add(step.path)
        return subjects

    def __repr__(self) -> str:
        return f"Store({self._db.location!r})"


class ServedStore(Store):
    """For the LangGraph server, which passes `ttl=None` whenever a request names no TTL."""

    async def aput(self, *args: Any, ttl: Any = None, **kwargs: Any) -> None:
        await super().aput(*args, ttl=NOT_PROVIDED if ttl is None else ttl, **kwargs)

    put = blocking(aput)  # type: ignore[arg-type]


def tables_of(memory: AgentMemory) -> Tables:
    """For the package's own commands and middleware."""
    return memory.service(Store)._tables  # noqa: SLF001 - of a class in this module


def _only_puts(tables: Tables, tx: Transaction, calls: list[list[Step]]) -> list[Outcome]:
    """A put reads nothing, so it needs no snapshot."""
    if set(map(type, chain(*calls))) != {Put}:
        raise Conflict
    return run(tables, tx, calls)


def _with_variables(caller: contextvars.Context, fn: Callable[[Any], Any], value: Any) -> Any:
    """`fn(value)` with its caller's context variables, which a shared batch does not have."""
    context = contextvars.copy_context()
    for variable, held in caller.items():
        if variable not in context:
            context.run(variable.set, held)
    return context.run(fn, value)
