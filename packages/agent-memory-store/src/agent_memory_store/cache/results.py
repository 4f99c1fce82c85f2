"""Cached results as Python values: what the node cache and the tool cache share."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.runnables import ensure_config
from langgraph.cache.base import BaseCache, FullKey, Namespace
from langgraph.checkpoint.serde.base import SerializerProtocol

from agent_memory import Database, Transaction, blocking, clock, get_logger

from ..limits import MAX_VALUE_BYTES, lifetime
from . import table as cache

log = get_logger("agent_memory.store")

_LONGEST_RUN = 24 * 3600 * 10**6
"""For so many microseconds an erased thread caches nothing. LangGraph does not say when a run
began, and any later step of a run that began before the erasure may still hold the erased text."""


class Results:
    """The entries of one kind. Reading one does not put off its expiry: it would never refresh."""

    def __init__(
        self,
        db: Database,
        kind: str,
        default_ttl: int | None,
        serde: SerializerProtocol | None = None,
    ) -> None:
        self._db = db
        self._kind = kind
        self._default_ttl = default_ttl
        self.serde = serde or BaseCache.serde

    async def aget(self, user_id: str | None, keys: Sequence[FullKey]) -> dict[FullKey, Any]:
        def read(tx: Transaction) -> dict[FullKey, Any]:
            now = clock.now_micros()
            return {
                (tuple(namespace), key): self.serde.loads_typed(row)
                for namespace, key in keys
                if (row := cache.fetch(tx, user_id, self._kind, _text(namespace), key, now))
            }

        return await self._db.aread(read)

    async def aset(
        self,
        user_id: str | None,
        values: Mapping[FullKey, tuple[Any, float | None]],
        run: Mapping[str, Any] | None = None,
    ) -> None:
        """Store each value for its TTL in seconds, or for the store's own if that is `None`.

        `run` is the config of the run that made them, if that is not the current one.
        """
        thread_id = str((run or ensure_config()).get("configurable", {}).get("thread_id", ""))
        entries = []
        for (namespace, key), (value, seconds) in values.items():
            encoding, data = self.serde.dumps_typed(value)
            if len(data) > MAX_VALUE_BYTES:
                log.warning("result_not_cached", bytes=len(data), limit=MAX_VALUE_BYTES)
                continue
            place = (user_id, self._kind, _text(namespace), key)
            entries.append(cache.Entry(*place, self._expiry(seconds), encoding, data))

        def write(tx: Transaction) -> None:
            erased_at = thread_id and self._db.thread_erased_at(tx, thread_id, user_id)
            if not erased_at or erased_at < clock.now_micros() - _LONGEST_RUN:
                cache.put(tx, entries, thread_id)

        await self._db.awrite(write, user_id=user_id)

    async def aclear(self, namespaces: Sequence[Namespace] | None) -> None:
        """Drop entries for all users."""
        texts = None if namespaces is None else [_text(namespace) for namespace in namespaces]
        await self._db.awrite(lambda tx: cache.clear(tx, self._kind, texts))

    get = blocking(aget)
    set = blocking(aset)

    def _expiry(self, seconds: float | None) -> int | None:
        if seconds is not None and seconds <= 0:
            return clock.now_micros()
        ttl = self._default_ttl if seconds is None else lifetime(seconds / 60)
        return None if ttl is None else clock.now_micros() + ttl


def _text(namespace: Namespace) -> str:
    return json.dumps(list(namespace), ensure_ascii=False)
