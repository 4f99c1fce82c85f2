"""Running the steps of a batch, in order, in one transaction."""

import copy
import itertools
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

from langgraph.store.base import Item, Result, SearchItem
from pydantic_core import from_json

from agent_memory import Database, Index, Transaction, clock

from ..items import retention, search
from ..items import table as items
from ..items.table import Put, Row
from ..namespaces import namespace_of
from .plan import Delete, Get, ListNamespaces, Planner, Search, Step, Update, prepare_puts


@dataclass(frozen=True, slots=True)
class Tables:
    """What the store's parts work with."""

    db: Database
    index: Index
    planner: Planner
    cap: int | None


@dataclass(slots=True)
class Aftermath:
    """What must wait for the commit."""

    uses: list[retention.Use] = field(default_factory=list)
    evicted: dict[str, int] = field(default_factory=dict)


Outcome = tuple[list[Any], Aftermath]


def run(tables: Tables, tx: Transaction, calls: list[list[Step]]) -> list[Outcome]:
    """The results of each call's steps. All share one aftermath, for the first caller back."""
    batch = _Batch(tx, tables)
    results = batch.run(itertools.chain.from_iterable(calls))
    ends = itertools.accumulate(map(len, calls), initial=0)
    return [(results[start:stop], batch.after) for start, stop in itertools.pairwise(ends)]


def get_each(
    tables: Tables, tx: Transaction, gets: list[Get]
) -> list[tuple[Item | None, Aftermath]]:
    batch = _Batch(tx, tables)
    return list(zip(batch.get(gets), itertools.repeat(batch.after)))


class _Batch:
    def __init__(self, tx: Transaction, tables: Tables) -> None:
        self._tx = tx
        self._db, self._index = tables.db, tables.index
        self._planner, self._cap = tables.planner, tables.cap
        self._now = clock.now_micros()
        self.after = Aftermath()

    def run(self, steps: Iterable[Step]) -> list[Any]:
        """Neighbouring steps of one kind share their statements."""
        results: list[Any] = []
        for kind, neighbours in itertools.groupby(steps, type):
            results += self._RUNNERS[kind](self, list(neighbours))
            if self.after.uses and self._tx.writable:
                retention.record_uses(self._tx, self.after.uses)
                self.after.uses = []
        return results

    def _put(self, puts: list[Put]) -> Iterable[Result]:
        self._db.admit(self._tx, *{put.user_id for put in puts if put.user_id is not None})
        items.put(self._tx, self._index, puts, self._now + 1)
        self._now += len(puts)
        if self._cap is not None:
            for path in {put.path for put in puts}:
                if count := retention.evict(self._tx, self._index, path, self._cap, self._now):
                    self.after.evicted[path] = self.after.evicted.get(path, 0) + count
        return [None] * len(puts)

    def _delete(self, deletes: list[Delete]) -> Iterable[Result]:
        items.delete(self._tx, self._index, [(step.path, step.key) for step in deletes])
        return [None] * len(deletes)

    def _update(self, updates: list[Update]) -> Iterable[dict[str, Any]]:
        for step in updates:
            address = step.path, step.key
            if row := items.fetch(self._tx, [address], self._now).get(address):
                value, ttl = json.loads(row.value), row.ttl
                fields = None if row.index_fields is None else json.loads(row.index_fields)
            else:
                value, ttl = copy.deepcopy(step.default), self._planner.default_ttl
                fields = self._planner.default_fields
            put = self._planner.put(namespace_of(step.path), step.key, step.fn(value), fields, ttl)
            prepare_puts(self._index, [put])
            self._put([put])
            yield json.loads(put.value)

    def get(self, gets: list[Get]) -> list[Item | None]:
        addresses = [(get.path, get.key) for get in gets]
        rows = list(map(items.fetch(self._tx, addresses, self._now).get, addresses))
        for get, row in zip(gets, rows, strict=True):
            if row and (row.ttl or self._cap):
                self._use([row], get.refresh)
        return [row.as_item(Item) if row else None for row in rows]

    def _search(self, searches: list[Search]) -> Iterable[Result]:
        for step in searches:
            if step.words:
                hits = search.best(
                    self._tx, self._index, step.low, step.high, step.text, self._now, step.stop
                )
            else:
                hits = search.newest(self._tx, step.low, step.high, self._now, step.stop)
            if matches := step.matches:
                hits = (hit for hit in hits if matches(from_json(hit[0].value)))
            page = list(itertools.islice(hits, step.start, step.stop))
            self._use([row for row, _ in page], step.refresh)
            yield [row.as_item(partial(SearchItem, score=score)) for row, score in page]

    def _list(self, listings: list[ListNamespaces]) -> Iterable[Result]:
        for step in listings:
            found = search.namespaces(self._tx, step.conditions, step.max_depth, self._now)
            yield list(itertools.islice(found, step.start, step.stop))

    def _use(self, rows: list[Row], refresh: bool) -> None:
        self.after.uses += retention.uses(
            rows, self._tick(), refresh=refresh, capped=bool(self._cap)
        )

    def _tick(self) -> int:
        """A later time for each step, so that the batch's order is also the order of recency."""
        self._now += 1
        return self._now

    _RUNNERS: ClassVar[dict[type, Any]] = {
        Put: _put,
        Delete: _delete,
        Update: _update,
        Get: get,
        Search: _search,
        ListNamespaces: _list,
    }
