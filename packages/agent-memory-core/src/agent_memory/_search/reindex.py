"""Bringing documents up to date with the embedder, and with the way text is split into terms."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from .._errors import AgentMemoryError, reason
from ..engine import Transaction
from . import documents, terms
from .documents import BORROWED, Origin
from .embedder import Embedder, same_model
from .packing import pack_next
from .text import Text, advice, log_failure, prepare, with_vectors

if TYPE_CHECKING:
    from .cache import Catalog

_PAGE = 128
_SELECT = "SELECT scope, id, terms, body, embedder, index_name FROM search_documents WHERE "


T = TypeVar("T")


class Transactions(Protocol):
    """As much of a `Database` as reindexing needs."""

    async def aread(self, fn: Callable[[Transaction], T]) -> T: ...

    async def awrite(self, fn: Callable[[Transaction], T]) -> T: ...


class EmbedderFailed(AgentMemoryError):
    """The embedder raised while documents were reindexed."""

    def __init__(self, error: Exception) -> None:
        parts = ["The embedder failed:", reason(error), advice(error)]
        super().__init__(f"{' '.join(parts).strip()} What is done is kept; mend it and run again.")


class _Stored(NamedTuple):
    scope: str
    id: str
    terms: str
    body: str
    embedder: bytes | None
    index_name: str


async def reindex(db: Transactions, catalog: Catalog, where: Mapping[str, str]) -> None:
    """Add vectors after a write that could not wait for them. That write stands either way."""
    try:
        if catalog.embeds():
            await mend(db, catalog, where, lambda _: None)
    except EmbedderFailed as error:
        log_failure(error.__cause__ or error)


async def mend(
    db: Transactions, catalog: Catalog, where: Mapping[str, str], advance: Callable[[int], object]
) -> int:
    """Rewrite the stale documents among those whose columns match, and count them."""
    mended, after = 0, ("", "", "")
    changed: set[tuple[str, str]] = set()
    while page := await db.aread(partial(_page, catalog=catalog, where=where, after=after)):
        for name in {row.index_name for row in page}:
            rows = [row for row in page if row.index_name == name]
            if fresh := await _refreshed(catalog.embedder(name), rows):
                await db.awrite(partial(_rewrite, index=catalog.origin(name), fresh=fresh))
                mended += len(fresh)
                changed.update((name, row.scope) for row, _ in fresh)
        advance(len(page))
        if len(page) < _PAGE:
            break
        after = page[-1].index_name, page[-1].scope, page[-1].id
    for name, scope in changed:
        if await db.aread(partial(documents.packed, index=name, scope=scope)):
            await _pack_again(db, catalog.origin(name), scope)
    return mended


async def _pack_again(db: Transactions, index: Origin, scope: str) -> None:
    """One pack in each write, so that other writers get their turn."""
    await db.awrite(partial(documents.drop_stale_packs, scopes=[(index.name, scope)]))
    while await db.awrite(partial(pack_next, index=index, scope=scope)):
        pass


def _page(
    tx: Transaction, catalog: Catalog, where: Mapping[str, str], after: Sequence[str]
) -> list[_Stored]:
    rows = tx.execute(
        _SELECT
        + "".join(f"{column} = ? AND " for column in where)
        + f"(index_name, scope, id) > (?, ?, ?) ORDER BY index_name, scope, id LIMIT {_PAGE}",
        (*where.values(), *after),
    ).fetchall()
    return [
        _Stored(*row)
        for name, some in itertools.groupby(rows, lambda row: row[-1])
        for row in documents.with_texts(tx, catalog.origin(name).texts, some)
    ]


async def _refreshed(embedder: Embedder | None, rows: list[_Stored]) -> list[tuple[_Stored, Text]]:
    prepared = await prepare(None, [row.body for row in rows], query=False)
    texts = dict(zip(rows, prepared, strict=True))
    try:
        if embedder and (current := await embedder.fingerprint()):
            lacking = [row for row in rows if not same_model(row.embedder, current)]
            embedded = await with_vectors(embedder, [texts[row] for row in lacking], query=False)
            texts |= zip(lacking, embedded, strict=True)
    except Exception as error:
        raise EmbedderFailed(error) from error
    return [
        (row, text)
        for row, text in texts.items()
        if text.vector or row.terms not in (BORROWED, terms.stored(text.terms, text.text))
    ]


def _rewrite(tx: Transaction, index: Origin, fresh: list[tuple[_Stored, Text]]) -> None:
    one = "index_name = ? AND scope = ? AND id = ?"
    for row, text in fresh:
        key, held = (index.name, row.scope, row.id), terms.stored(text.terms, text.text)
        now = documents.with_texts(tx, index.texts, tx.execute(_SELECT + one, key).fetchall())
        # Not a document that was replaced or erased meanwhile.
        if [_Stored(*each).body for each in now] == [row.body]:
            documents.advance(tx, index.name, [row.scope])
            tx.execute(
                "UPDATE search_documents SET terms = ?, body = ?, embedder = COALESCE(?, embedder),"
                " vector = COALESCE(?, vector), version ="
                " (SELECT version FROM search_scopes WHERE index_name = ? AND scope = ?)"
                f" WHERE {one}",
                (held, row.body, text.embedder, text.vector, *key[:2], *key),
            )


async def count_stale(db: Transactions, catalog: Catalog) -> int:
    """How many documents lack a vector from their index's embedder."""

    def count(tx: Transaction) -> list[tuple[str, bytes | None, int]]:
        groups = tx.execute(
            "SELECT index_name, embedder, COUNT(*) FROM search_documents"
            " WHERE terms NOT IN ('', ?) GROUP BY index_name, embedder",
            (BORROWED,),
        ).fetchall()
        for name, texts in catalog.origins():
            if catalog.embedder(name):
                rows = tx.execute(_SELECT + "index_name = ? AND terms = ?", (name, BORROWED))
                bodies = (_Stored(*row).body for row in documents.with_texts(tx, texts, rows))
                groups.append((name, None, sum(1 for body in bodies if body.strip())))
        return groups

    stale = 0
    for name, made_by, number in await db.aread(count):
        embedder = catalog.embedder(name)
        if embedder and not same_model(made_by, await embedder.fingerprint()):
            stale += number
    return stale
