"""Bringing documents up to date with the embedder, and with the way text is split into terms."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from .._errors import AgentMemoryError, reason
from ..engine import Transaction
from . import documents, terms
from .embedder import Embedder, same_model
from .text import Text, advice, log_failure, prepare, with_vectors

if TYPE_CHECKING:
    from .cache import Catalog

_PAGE = 128


T = TypeVar("T")


class Transactions(Protocol):
    """As much of a `Database` as an index needs."""

    async def aread(self, fn: Callable[[Transaction], T]) -> T: ...

    async def awrite(self, fn: Callable[[Transaction], T]) -> T: ...


class EmbedderFailed(AgentMemoryError):
    """The embedder raised while documents were reindexed."""

    def __init__(self, error: Exception, texts: int) -> None:
        parts = ["The embedder failed:", reason(error), advice(error, texts)]
        super().__init__(f"{' '.join(parts).strip()} What is done is kept; mend it and run again.")
        self.texts = texts


class _Stored(NamedTuple):
    index_name: str
    scope: str
    id: str
    body: str
    terms: str
    embedder: bytes | None


async def reindex(db: Transactions, catalog: Catalog, where: Mapping[str, str]) -> None:
    """Add vectors after a write that could not wait for them. That write stands either way."""
    try:
        if catalog.embeds():
            await mend(db, catalog, where, lambda _: None)
    except EmbedderFailed as error:
        log_failure(error.__cause__ or error, error.texts)


async def mend(
    db: Transactions, catalog: Catalog, where: Mapping[str, str], advance: Callable[[int], object]
) -> int:
    """Rewrite the stale documents among those whose columns match, and count them."""
    mended, after = 0, ("", "", "")
    while page := await db.aread(partial(_page, where=where, after=after)):
        for name in {row.index_name for row in page}:
            rows = [row for row in page if row.index_name == name]
            if fresh := await _refreshed(catalog.embedder(name), rows):
                await db.awrite(partial(_rewrite, index=name, fresh=fresh))
                mended += len(fresh)
        advance(len(page))
        if len(page) < _PAGE:
            break
        after = page[-1][:3]
    return mended


def _page(tx: Transaction, where: Mapping[str, str], after: Sequence[str]) -> list[_Stored]:
    rows = tx.execute(
        "SELECT index_name, scope, id, body, terms, embedder FROM search_documents WHERE "
        + "".join(f"{column} = ? AND " for column in where)
        + f"(index_name, scope, id) > (?, ?, ?) ORDER BY index_name, scope, id LIMIT {_PAGE}",
        (*where.values(), *after),
    )
    return [_Stored(*row) for row in rows]


async def _refreshed(embedder: Embedder | None, rows: list[_Stored]) -> list[tuple[_Stored, Text]]:
    texts = await prepare(None, [row.body for row in rows], query=False)
    try:
        current = embedder and await embedder.fingerprint()
        stale = {
            row: text
            for row, text in zip(rows, texts, strict=True)
            if row.terms != terms.stored(text.terms)
            or (current and text and not same_model(row.embedder, current))
        }
        texts = list(stale.values())
        if embedder:
            texts = await with_vectors(embedder, texts, query=False)
    except Exception as error:
        raise EmbedderFailed(error, len(texts)) from error
    return list(zip(stale, texts, strict=True))


def _rewrite(tx: Transaction, index: str, fresh: list[tuple[_Stored, Text]]) -> None:
    # Only documents that still have the same text: none that was replaced or erased meanwhile.
    same = "index_name = ? AND scope = ? AND id = ? AND body = ?"
    for row, text in fresh:
        if tx.execute(f"SELECT 1 FROM search_documents WHERE {same}", row[:4]).fetchone():
            documents.advance(tx, index, [row.scope])
            values: tuple[Any, ...] = (terms.stored(text.terms), text.embedder, text.vector)
            tx.execute(
                "UPDATE search_documents SET terms = ?, embedder = COALESCE(?, embedder),"
                " vector = COALESCE(?, vector), version ="
                " (SELECT version FROM search_scopes WHERE index_name = ? AND scope = ?)"
                f" WHERE {same}",
                (*values, *row[:2], *row[:4]),
            )


async def count_stale(db: Transactions, catalog: Catalog) -> int:
    """How many documents lack a vector from their index's embedder."""
    groups = await db.aread(
        lambda tx: tx.execute(
            "SELECT index_name, embedder, COUNT(*) FROM search_documents WHERE terms <> ''"
            " GROUP BY index_name, embedder"
        ).fetchall()
    )
    stale = 0
    for name, made_by, count in groups:
        embedder = catalog.embedder(name)
        if embedder and not same_model(made_by, await embedder.fingerprint()):
            stale += count
    return stale
