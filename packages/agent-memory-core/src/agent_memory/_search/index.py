"""A plugin's handle on one search index."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from .._errors import InvalidInput
from .._twins import blocking
from ..engine import Transaction
from ..limits import checked_id
from . import documents, queries
from .documents import DocumentId, Origin
from .packing import pack_next
from .reindex import Transactions, reindex
from .text import Text, prepare

if TYPE_CHECKING:
    from .cache import Catalog
    from .corpus import Corpus


class _Database(Transactions, Protocol):
    @property
    def catalog(self) -> Catalog: ...

    def in_transaction(self) -> bool: ...


class Documents:
    """The part of an `Index` that needs only a transaction. A migration can make one by name."""

    def __init__(self, name: str) -> None:
        self._name = name

    def put(
        self,
        tx: Transaction,
        scope: str,
        id: DocumentId,
        text: Text | None,
        *,
        user_id: str | int | None = None,
        attributes: Any = None,
    ) -> None:
        """Add or replace a document. Erasing `user_id` erases it.

        `attributes` is a small JSON value that comes back in `corpus().attributes`. With no `text`,
        the index keeps no copy, and asks the function `texts` of `db.index` when it is searched.
        """
        self.put_many(tx, [(scope, id, text, user_id, attributes)])

    def put_many(
        self,
        tx: Transaction,
        rows: Iterable[tuple[str, DocumentId, Text | None, str | int | None, Any]],
    ) -> None:
        """`put` for each `(scope, id, text, user_id, attributes)`, in few statements."""
        batch = [
            (scope, id_, text, None if user_id is None else checked_id(user_id), attributes)
            for scope, id_, text, user_id, attributes in rows
        ]
        if self._origin().texts is None and any(row[2] is None for row in batch):
            raise InvalidInput("A document needs a text, unless db.index was given texts=.")
        documents.put(tx, self._name, batch)

    def assign(self, tx: Transaction, scope: str, id: DocumentId, user_id: str | None) -> None:
        """Change whose a document is."""
        documents.assign(tx, self._name, scope, id, _user(user_id))

    def delete(self, tx: Transaction, scope: str, *ids: DocumentId) -> int:
        """Remove documents, and count those that were there."""
        return self.delete_many(tx, [(scope, id_) for id_ in ids])

    def delete_many(self, tx: Transaction, rows: Iterable[tuple[str, DocumentId]]) -> int:
        """`delete` for each `(scope, id)`, in few statements."""
        return documents.delete(tx, self._name, rows)

    def count(self, tx: Transaction, ending: str = "") -> int:
        """How many documents the index holds, in all scopes, whose ids have that ending."""
        return documents.count(tx, self._name, ending)

    def ids_between(
        self, tx: Transaction, scope: str, ranges: Iterable[tuple[str, str]]
    ) -> list[str]:
        """The scope's ids from each `low` to just before its `high`."""
        return documents.ids_between(tx, self._name, scope, ranges)

    def vectors(
        self, tx: Transaction, scope: str, ids: Iterable[str]
    ) -> dict[DocumentId, tuple[bytes | None, bytes | None]]:
        """The `vector` and the `embedder` of each of these documents, to make a `Text` with."""
        rows = documents.fetch(tx, self._origin(), scope, ids)
        return {row.id: (row.vector, row.embedder) for row in rows}

    def pack(self, tx: Transaction, scope: str) -> bool:
        """Store some thousand documents as arrays too, which a new process loads quickly.

        It is for documents that are seldom replaced. Call it now and then, as the scope grows.
        False if there was nothing to pack.
        """
        return pack_next(tx, self._origin(), scope)

    def _origin(self) -> Origin:
        return Origin(self._name, None)


class Index(Documents):
    """Documents in scopes, such as one for each user. A score depends on no other scope.

    The methods that take a `tx` also work while the plugin is disabled, for its hooks.
    """

    def __init__(self, db: _Database, name: str) -> None:
        super().__init__(name)
        self._db = db
        self._catalog = db.catalog

    def _origin(self) -> Origin:
        return self._catalog.origin(self._name)

    @property
    def has_embedder(self) -> bool:
        """Whether `prepare` makes vectors."""
        return self._catalog.embedder(self._name) is not None

    async def aprepare_many(self, texts: Sequence[str], *, query: bool = False) -> list[Text]:
        """`prepare` for several texts, in one call to the embedder."""
        embedder = None if self._db.in_transaction() else self._catalog.embedder(self._name)
        return await prepare(embedder, texts, query=query)

    async def aprepare(self, text: str, *, query: bool = False) -> Text:
        """Words and vector. `query` is for models that embed questions in a way of their own.

        Inside a transaction, which must not wait for a model, it gives words alone; `reindex`
        adds the vector afterwards.
        """
        return (await self.aprepare_many([text], query=query))[0]

    async def areindex(self, scope: str, ids: Iterable[DocumentId]) -> None:
        """Add the vectors that these documents lack. A failure of the embedder is only logged."""
        if self.has_embedder:
            for id_ in ids:
                await reindex(
                    self._db,
                    self._catalog,
                    {"index_name": self._name, "scope": scope, "id": str(id_)},
                )

    prepare_many = blocking(aprepare_many)
    prepare = blocking(aprepare)
    reindex = blocking(areindex)

    def search(
        self, tx: Transaction, scope: str, query: Text, limit: int = 10
    ) -> list[tuple[Any, float]]:
        """The best `(id, score)` pairs. Scores run from 1, for the best, towards 0."""
        hits = itertools.islice(self.ranked(tx, [scope], query), max(limit, 0))
        return [(id_, score) for _, id_, score in hits]

    def ranked(
        self, tx: Transaction, scopes: Iterable[str], query: Text
    ) -> Iterator[tuple[str, Any, float]]:
        """Every hit in these scopes as `(scope, id, score)`, best first, in a stable order."""
        from .scoring import rank

        names = list(scopes)
        corpora = [self.corpus(tx, scope) for scope in names]
        return (
            (names[which], corpora[which].ids[place], score)
            for which, place, score in rank(corpora, query)
        )

    def ranked_between(
        self, tx: Transaction, low: str, high: str, query: Text
    ) -> Iterator[tuple[str, Any, float]]:
        """`ranked`, for the scopes from `low` to just before `high`: quick for thousands too."""
        from .scoring import rank_range

        now = documents.summary(tx, self._name, low, high)
        if now.scopes <= 1:
            return self.ranked(tx, [now.first] * now.scopes, query)
        queries.require(self._catalog.embedder(self._name))
        return rank_range(self._catalog.range(tx, self._name, low, high, now), query)

    def corpus(
        self, tx: Transaction, scope: str, *, unneeded: Callable[[str], bool] | None = None
    ) -> Corpus:
        """The scope's documents as arrays, for use with `agent_memory.search`.

        It may lack those whose ids are `unneeded`. While only such are put, it is not made anew.
        """
        queries.require(self._catalog.embedder(self._name))
        return self._catalog.corpus(tx, self._name, scope, unneeded)


def _user(user_id: str | int | None) -> str | None:
    return None if user_id is None else checked_id(user_id)
