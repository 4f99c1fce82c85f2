"""The operations of a batch, checked and made ready before the transaction begins."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langgraph.store.base import (
    GetOp,
    ListNamespacesOp,
    MatchCondition,
    Op,
    PutOp,
    SearchOp,
    get_text_at_path,
)

from agent_memory import Index, InvalidInput, Text, blocking
from agent_memory.filters import Predicate
from agent_memory.limits import MAX_QUERY_LENGTH, checked_text

from .. import inputs
from ..items.index_text import searchable
from ..items.table import NOT_INDEXED, Put
from ..limits import lifetime
from ..namespaces import Owners, past
from ..settings import MINUTES_PER_DAY, StoreSettings

_NO_TEXT = Text("", ())


@dataclass(slots=True)
class Delete:
    path: str
    key: str


@dataclass(slots=True)
class Update:
    path: str
    key: str
    fn: Callable[[Any], Mapping[str, Any]]
    default: Mapping[str, Any] | None


@dataclass(slots=True)
class Get:
    path: str
    key: str
    refresh: bool


@dataclass(slots=True)
class Search:
    low: str
    high: str
    """It covers the paths from `low` to just before this."""
    matches: Predicate | None
    start: int
    stop: int
    refresh: bool
    words: str
    text: Text = _NO_TEXT


@dataclass(slots=True)
class ListNamespaces:
    conditions: Sequence[MatchCondition]
    max_depth: int | None
    start: int
    stop: int


Step = Put | Delete | Update | Get | Search | ListNamespaces


class Planner:
    """Turns LangGraph's operations into steps, filling in what the settings decide."""

    def __init__(self, settings: StoreSettings, owners: Owners) -> None:
        self.default_minutes = settings.ttl_days and settings.ttl_days * MINUTES_PER_DAY
        self.default_ttl = lifetime(self.default_minutes)
        self.default_fields = inputs.checked_fields(settings.index_fields)
        self.refresh_on_read = settings.refresh_on_read
        self._owners = owners

    def step(self, op: Op) -> Step:
        if isinstance(op, GetOp):
            return Get(
                inputs.checked_path(op.namespace), inputs.checked_key(op.key), op.refresh_ttl
            )
        if isinstance(op, PutOp):
            return self.write(op.namespace, op.key, op.value, op.index, op.ttl)
        if isinstance(op, SearchOp):
            return search(op)
        if isinstance(op, ListNamespacesOp):
            return _list_namespaces(op)
        raise InvalidInput(f"A batch takes LangGraph's store operations, not {type(op).__name__}.")

    def write(self, namespace: Any, key: Any, value: Any, index: Any, minutes: Any) -> Step:
        if value is None:
            return Delete(inputs.checked_path(namespace), inputs.checked_key(key))
        fields = self.default_fields if index is None else inputs.checked_fields(index)
        ttl = self.default_ttl if minutes is None else lifetime(minutes)
        return self.put(namespace, key, value, fields, ttl)

    def put(
        self, namespace: Any, key: Any, value: Any, fields: list[str] | None, ttl: int | None
    ) -> Put:
        path, key = inputs.writable_path(namespace), inputs.checked_key(key)
        text = inputs.checked_value(key, value, fields)
        user_id = self._owners.of(tuple(namespace), key)
        if fields is None:
            return Put(path, key, user_id, None, ttl, text, None)
        if not fields:
            return Put(path, key, user_id, NOT_INDEXED, ttl, text, "", _NO_TEXT)
        picked = [part for field in fields for part in get_text_at_path(dict(value), field)]
        stored_fields = json.dumps(fields, ensure_ascii=False)
        return Put(path, key, user_id, stored_fields, ttl, text, searchable(*picked))


def search(op: SearchOp, *, nested: bool = True) -> Search:
    query = "" if op.query is None else checked_text(op.query, "The query", MAX_QUERY_LENGTH)
    path, matches = inputs.checked_path(op.namespace_prefix), inputs.checked_filter(op.filter)
    high = past(path) if nested else path + " "
    return Search(path, high, matches, *_page(op), op.refresh_ttl, query.strip())


async def prepare(index: Index, calls: Iterable[Sequence[Step]]) -> None:
    """Give the steps their terms and vectors, with one call to the embedder for all the puts."""
    steps = [step for call in calls for step in call]
    await aprepare_puts(index, [step for step in steps if isinstance(step, Put)])
    if searches := [step for step in steps if isinstance(step, Search) and step.words]:
        texts = await index.aprepare_many([step.words for step in searches], query=True)
        for step, text in zip(searches, texts, strict=True):
            step.text = text


async def aprepare_puts(index: Index, puts: Iterable[Put]) -> None:
    """A whole value that needs no vector gets no text: a search will read it from the item."""
    embeds = index.has_embedder
    if due := [put for put in puts if put.text is None and (embeds or put.words is not None)]:
        words = [searchable(put.value) if put.words is None else put.words for put in due]
        for put, text in zip(due, await index.aprepare_many(words), strict=True):
            put.text = text


prepare_puts = blocking(aprepare_puts)


def _page(op: SearchOp | ListNamespacesOp) -> tuple[int, int]:
    start = inputs.checked_count(op.offset, "offset")
    return start, start + inputs.checked_count(op.limit, "limit")


def _list_namespaces(op: ListNamespacesOp) -> ListNamespaces:
    conditions = op.match_conditions or ()
    for condition in conditions:
        inputs.checked_path(condition.path)
        if condition.match_type not in ("prefix", "suffix"):
            raise InvalidInput(f'match_type is "prefix" or "suffix", not {condition.match_type!r}.')
    depth = None if op.max_depth is None else inputs.checked_count(op.max_depth, "max_depth")
    return ListNamespaces(conditions, depth, *_page(op))
