"""One namespace as a LangChain key-value store."""

import base64
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any

from langchain_core.documents import Document
from langchain_core.stores import BaseStore as KeyValueStore
from langgraph.store.base import BaseStore, GetOp, Item, PutOp

from agent_memory import Database, InvalidInput, Transaction, blocking, clock

from . import inputs
from .items.table import LIVE

_PAGE = 1000


class KeyValue(KeyValueStore[str, Any]):
    """Its entries are ordinary items, not indexed, so they expire and are erased as items are."""

    def __init__(self, store: BaseStore, db: Database, namespace: tuple[str, ...]) -> None:
        self._store = store
        self._db = db
        self._path = inputs.writable_path(namespace)
        self._namespace = tuple(namespace)

    async def amget(self, keys: Sequence[str]) -> list[Any]:
        refresh = (self._store.ttl_config or {}).get("refresh_on_read", True)
        found = await self._store.abatch(GetOp(self._namespace, k, refresh) for k in _listed(keys))
        return [_unwrap(item.value) if isinstance(item, Item) else None for item in found]

    async def amset(self, key_value_pairs: Sequence[tuple[str, Any]]) -> None:
        await self._store.abatch(
            PutOp(self._namespace, key, _wrap(value), index=False) for key, value in key_value_pairs
        )

    async def amdelete(self, keys: Sequence[str]) -> None:
        await self._store.abatch(PutOp(self._namespace, key, None) for key in _listed(keys))

    mget = blocking(amget)  # type: ignore[arg-type]
    mset = blocking(amset)  # type: ignore[arg-type]
    mdelete = blocking(amdelete)  # type: ignore[arg-type]

    def yield_keys(self, *, prefix: str | None = None) -> Iterator[str]:
        page: list[str] = []
        while page := blocking(self._keys)(prefix or "", page):
            yield from page

    async def ayield_keys(self, *, prefix: str | None = None) -> AsyncIterator[str]:
        page: list[str] = []
        while page := await self._keys(prefix or "", page):
            for key in page:
                yield key

    async def _keys(self, prefix: str, previous: list[str]) -> list[str]:
        """The next page of keys. No transaction stays open while the caller works on one."""
        sign, low = (">", previous[-1]) if previous else (">=", inputs.checked_key(prefix))

        def page(tx: Transaction) -> list[str]:
            rows = tx.execute(
                f"SELECT key FROM long_term_memory WHERE namespace = ? AND key {sign} ? AND {LIVE}"
                " ORDER BY key LIMIT ?",
                (self._path, low, clock.now_micros(), _PAGE),
            ).fetchall()
            return [key for (key,) in rows if key.startswith(prefix)]

        return await self._db.aread(page)


def _listed(keys: Sequence[str]) -> Sequence[str]:
    if isinstance(keys, str):
        raise InvalidInput("Give a list of keys, not one string.")
    return keys


def _wrap(value: Any) -> dict[str, Any]:
    if isinstance(value, Document):
        parts = {"id": value.id, "page_content": value.page_content, "metadata": value.metadata}
        return {"$kind": "document", "data": parts}
    if not isinstance(value, bytes | bytearray | memoryview):
        return {"$kind": "json", "data": value}
    try:
        # Text stays readable, so that an erasure can be checked with grep.
        return {"$kind": "utf8", "data": str(value, "utf-8")}
    except UnicodeDecodeError:
        return {"$kind": "base64", "data": base64.b64encode(value).decode()}


def _unwrap(value: dict[str, Any]) -> Any:
    match value:
        case {"$kind": "json", "data": data}:
            return data
        case {"$kind": "utf8", "data": str(data)}:
            return data.encode()
        case {"$kind": "base64", "data": str(data)}:
            return base64.b64decode(data)
        case {"$kind": "document", "data": dict(parts)}:
            return Document(**parts)
    return value  # An item that `put` wrote.
