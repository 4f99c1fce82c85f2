"""Packs: a few thousand documents as ready arrays, so that a new process need not read each.

A pack stands for all documents of its scope that were written by a range of versions. It is only
a copy: when one of those is deleted, the pack is deleted with it. It holds no vectors.
"""

import io
from collections.abc import Sequence

import numpy as np
from pydantic_core import from_json, to_json

from ..engine import Transaction
from ..sql import chunks
from . import documents
from .corpus import Snapshot
from .documents import Origin, Row
from .segments import Segment, segment_of, vectors_of

_IN_SCOPE = "index_name = ? AND scope = ?"
_ARRAYS = ("keys", "terms", "bounds", "places", "counts", "starts")
_MERGED_AT_ONCE = 6
"""While they are merged, packs take twice their memory."""


def write(tx: Transaction, index: Origin, scope: str, first: int, last: int) -> None:
    rows = list(documents.written_since(tx, index, scope, first - 1, last))
    tx.execute(
        "INSERT INTO search_packs (index_name, scope, first_version, last_version, size, data)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        (index.name, scope, first, last, len(rows), _encoded(rows)),
    )


def _encoded(rows: Sequence[Row]) -> bytes:
    segment, file = segment_of([row._replace(embedder=None) for row in rows]), io.BytesIO()
    for name in _ARRAYS:
        np.save(file, getattr(segment, name))
    ids, versions, _, attributes, embedders, _ = zip(*rows, strict=True)
    return file.getvalue() + to_json([ids, versions, attributes, any(embedders)])


def load(tx: Transaction, index: Origin, scope: str) -> Snapshot:
    """The whole scope: from its packs, and from its rows where there is no pack."""
    ranges = documents.packed(tx, index.name, scope)
    corpus, done = Snapshot(), 0
    for some in chunks(ranges, _MERGED_AT_ONCE):
        for first, last in some:
            corpus = corpus.extended(documents.written_since(tx, index, scope, done, first - 1))
            corpus, done = _with_pack(tx, corpus, index.name, scope, first, last), last
        corpus = corpus.compact()
    corpus = corpus.extended(documents.written_since(tx, index, scope, done))
    if ranges and len(corpus) != documents.size(tx, index.name, scope):
        # A packed document was replaced, so it is there twice.
        return Snapshot().extended(documents.written_since(tx, index, scope, 0))
    return corpus


def _with_pack(
    tx: Transaction, corpus: Snapshot, index: str, scope: str, first: int, last: int
) -> Snapshot:
    sql = f"SELECT data FROM search_packs WHERE {_IN_SCOPE} AND first_version = ?"
    file = io.BytesIO(tx.execute(sql, (index, scope, first)).fetchone()[0])
    arrays = {name: np.load(file) for name in _ARRAYS}
    ids, versions, attributes, has_vectors = from_json(file.read(), cache_strings=False)
    sql = (
        f"SELECT embedder, vector FROM search_documents WHERE {_IN_SCOPE}"
        " AND version BETWEEN ? AND ? ORDER BY version, id"
    )
    rows = tx.execute(sql, (index, scope, first, last)).fetchall() if has_vectors else []
    segment = Segment(**arrays, vectors=vectors_of(rows))
    return corpus.with_segment(segment, ids, versions, attributes)
