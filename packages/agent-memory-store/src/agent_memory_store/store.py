"""The service: LangGraph's `BaseStore`, and what is built on it."""

import asyncio
import copy
import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

from langchain_core.stores import BaseStore as KeyValueStore
from langgraph.cache.base import BaseCache
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.store.base import NOT_PROVIDED, BaseStore, NotProvided, Op, Result

from agent_memory import Database, Index, Transaction, blocking, get_logger

from . import clock, inputs
from .batch.coalesce import Convoys
from .batch.plan import Delete, Get, Planner, Put, Step, prepare
from .batch.run import Batch
from .cache.nodes import NodeCache
from .cache.results import Results
from .items import retention
from .items import table as items
from .key_value import KeyValue
from .namespaces import Owners, namespace_of
from .settings import StoreSettings

log = get_logger("agent_memory.store")


class Store(BaseStore):
    """A LangGraph store that ranks by words, expires items, and knows whose they are.

    Take it from `AgentMemory.store` or `get_store`. Any thread and any event loop may use it.
    """

    supports_ttl = True

    def __init__(self, db: Database, index: Index, settings: StoreSettings, owners: Owners) -> None:
        self._db = db
        self._index = index
        self._cap = settings.max_items_per_namespace
        self._planner = Planner(settings, owners)
        self._convoys = Convoys(index, self._run)
        self._none_means_forever = True
        self.ttl_config = {
            "default_ttl": self._planner.default_minutes,
            "refresh_on_read": settings.refresh_on_read,
            "omit_expired": True,
        }

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """Run operations in order, all or none. A read sees the puts before it."""
        steps = [self._planner.step(op) for op in ops]
        await self._convoys.outlast_cancelled(
            (step.path, step.key) for step in steps if isinstance(step, (Put, Delete))
        )
        if len(steps) == 1 and isinstance(steps[0], (Get, Put)) and asyncio._get_running_loop():
            return [await self._convoys.join(steps[0])]
        await prepare(self._index, steps)
        return await self._run(steps)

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
        if ttl is None and self._none_means_forever:
            ttl = math.inf
        await super().aput(namespace, key, value, index, ttl=ttl)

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
        address = inputs.writable_path(namespace), inputs.checked_key(str(key))

        def change(tx: Transaction) -> tuple[Batch, Put]:
            if row := items.fetch(tx, [address], clock.now()).get(address):
                value, ttl = json.loads(row.value), row.ttl
                fields = None if row.index_fields is None else json.loads(row.index_fields)
            else:
                value, ttl = copy.deepcopy(default), self._planner.default_ttl
                fields = self._planner.default_fields
            put = self._planner.put(namespace, address[1], fn(value), fields, ttl)
            put.text = self._index.prepare(put.words)
            return self._begin(tx).run([put]), put

        await self._convoys.outlast_cancelled([address])
        batch, put = await self._db.awrite(change, subject=address[0])
        self._settle(batch)
        await self._index.areindex(put.path, [put.key])
        stored: dict[str, Any] = json.loads(put.value)
        return stored

    batch = blocking(abatch)  # type: ignore[arg-type]
    put = blocking(aput)  # type: ignore[arg-type]
    update = blocking(aupdate)

    def key_value(self, namespace: tuple[str, ...]) -> KeyValueStore[str, Any]:
        """A namespace as a LangChain key-value store, for bytes, JSON values and `Document`s."""
        return KeyValue(self, self._db, namespace)

    def node_cache(self, *, serde: SerializerProtocol | None = None) -> BaseCache[Any]:
        """A cache for `compile(cache=…)`, in which each user has entries of their own."""
        return NodeCache(self._results("node", serde))

    def _results(self, kind: str, serde: SerializerProtocol | None = None) -> Results:
        return Results(self._db, kind, serde or BaseCache.serde, self._planner.default_ttl)

    async def _run(self, steps: Sequence[Step]) -> list[Result]:
        def run(tx: Transaction) -> Batch:
            return self._begin(tx).run(steps)

        for step in steps:
            if isinstance(step, Put | Delete):
                return self._settle(await self._db.awrite(run, subject=step.path))
        return self._settle(await self._db.aread(run))

    def _begin(self, tx: Transaction) -> Batch:
        return Batch(tx, self._db, self._index, self._cap)

    def _settle(self, batch: Batch) -> list[Result]:
        if uses := batch.uses:
            self._db.defer(lambda tx: retention.record_uses(tx, uses))
        for path, count in batch.evicted.items():
            log.warning("items_evicted", namespace=namespace_of(path), count=count, limit=self._cap)
        return batch.results

    def __repr__(self) -> str:
        return f"Store({self._db.location!r})"
