"""Running the steps of a batch, in order, in one transaction."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

from langgraph.store.base import Item, Result, SearchItem
from pydantic_core import from_json

from agent_memory import Database, Index, Transaction

from .. import clock
from ..items import retention
from ..items import search as finding
from ..items import table as items
from ..items.table import Row
from ..namespaces import namespace_of
from .plan import Delete, Get, ListNamespaces, Put, Search, Step

T = TypeVar("T")


class Batch:
    """One attempt at a batch. What must wait for the commit is left in `uses` and `evicted`."""

    def __init__(self, tx: Transaction, db: Database, index: Index, cap: int | None) -> None:
        self._tx, self._db, self._index, self._cap = tx, db, index, cap
        self._now = clock.now()
        self.results: list[Result] = []
        self.uses: list[retention.Use] = []
        self.evicted: dict[str, int] = {}

    def run(self, steps: Sequence[Step]) -> "Batch":
        """Neighbouring steps of one kind share their statements."""
        for kind, neighbours in itertools.groupby(steps, type):
            self.results += _RUNNERS[kind](self, list(neighbours))
            if self.uses and self._tx.writable:
                retention.record_uses(self._tx, self.uses)
                self.uses = []
        return self

    def _put(self, puts: list[Put]) -> Iterable[Result]:
        self._db.admit(self._tx, *{put.user_id for put in puts if put.user_id is not None})
        rows = [put.row(self._tick()) for put in puts]
        items.put(self._tx, self._index, rows, [put.text for put in puts])
        if self._cap is not None:
            for path in {put.path for put in puts}:
                if count := retention.evict(self._tx, self._index, path, self._cap, self._now):
                    self.evicted[path] = self.evicted.get(path, 0) + count
        return [None] * len(puts)

    def _delete(self, deletes: list[Delete]) -> Iterable[Result]:
        items.delete(self._tx, self._index, [(step.path, step.key) for step in deletes])
        return [None] * len(deletes)

    def _get(self, gets: list[Get]) -> Iterable[Result]:
        rows = items.fetch(self._tx, [(get.path, get.key) for get in gets], self._now)
        for get in gets:
            if (row := rows.get((get.path, get.key))) is None:
                yield None
            else:
                if row.ttl or self._cap:
                    self._use([row], get.refresh)
                yield _item(Item, row)

    def _search(self, searches: list[Search]) -> Iterable[Result]:
        for search in searches:
            if search.words:
                hits = finding.best(
                    self._tx, self._index, search.prefix, search.text, self._now, search.stop
                )
            else:
                hits = finding.newest(self._tx, search.prefix, self._now, search.stop)
            if matches := search.matches:
                hits = (hit for hit in hits if matches(from_json(hit[0].value)))
            page = list(itertools.islice(hits, search.start, search.stop))
            self._use([row for row, _ in page], search.refresh)
            yield [_item(partial(SearchItem, score=score), row) for row, score in page]

    def _list(self, listings: list[ListNamespaces]) -> Iterable[Result]:
        for step in listings:
            found = finding.namespaces(self._tx, step.conditions, step.max_depth, self._now)
            yield list(itertools.islice(found, step.start, step.stop))

    def _use(self, rows: list[Row], refresh: bool) -> None:
        self.uses += retention.uses(rows, self._tick(), refresh=refresh, capped=bool(self._cap))

    def _tick(self) -> int:
        """A later time for each step, so that the batch's order is also the order of recency."""
        self._now += 1
        return self._now


_RUNNERS: dict[type, Any] = {
    Put: Batch._put,
    Delete: Batch._delete,
    Get: Batch._get,
    Search: Batch._search,
    ListNamespaces: Batch._list,
}


def _item(kind: Callable[..., T], row: Row) -> T:
    created = clock.to_datetime(row.created_at)
    updated = created if row.updated_at == row.created_at else clock.to_datetime(row.updated_at)
    return kind(
        namespace=namespace_of(row.path),
        key=row.key,
        value=from_json(row.value),
        created_at=created,
        updated_at=updated,
    )
