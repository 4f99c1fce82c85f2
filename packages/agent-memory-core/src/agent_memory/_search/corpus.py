"""The documents of one scope at one version, as arrays."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .documents import DocumentId, Row

T = TypeVar("T")

Scores = NDArray[np.float64]
"""One number for each document of a corpus, in the order of its `ids`."""

Numbers = NDArray[np.integer[Any]]

_BYTES_PER_DOCUMENT = 600
"""Its id, its attributes and what rankers derive from them."""


def keys_of(terms: Iterable[str]) -> NDArray[np.int64]:
    return np.fromiter(map(hash, terms), np.int64)


class Corpus:
    """Never changes, so any thread may use it. Documents are in the order of their last put."""

    def __init__(self) -> None:
        self.ids: list[DocumentId] = []
        self.attributes: list[Any] = []
        self.lengths: Scores = np.zeros(0)
        # One entry for each occurrence of a term, sorted by the term's hash.
        self._hashes: NDArray[np.int64] = np.zeros(0, np.int64)
        self._places: NDArray[np.int32] = np.zeros(0, np.int32)
        self._vectors: dict[bytes, tuple[NDArray[np.int32], NDArray[np.float32]]] = {}
        self._derived: dict[object, Any] = {}

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def postings(self) -> tuple[Numbers, Numbers]:
        """For each use of a term: the term's key, in rising order, and the place of its document.

        A key means nothing in another process.
        """
        return self._hashes, self._places

    def uses(self, terms: Sequence[str] | Numbers) -> tuple[Numbers, Numbers]:
        """For each use of these terms or keys: which of them it is, and its document's place."""
        keys = terms if isinstance(terms, np.ndarray) else keys_of(terms)
        starts = self._hashes.searchsorted(keys)
        counts = self._hashes.searchsorted(keys, "right") - starts
        which = np.arange(len(keys)).repeat(counts)
        entries = np.arange(len(which)) + (starts + counts - counts.cumsum()).repeat(counts)
        return which, self._places.take(entries)

    def derived(self, build: Callable[[Corpus], T]) -> T:
        """`build(self)`, worked out once for this version of the scope."""
        if build not in self._derived:
            self._derived[build] = build(self)
        result: T = self._derived[build]
        return result

    def _bytes(self) -> int:
        vectors = sum(matrix.nbytes for _, matrix in self._vectors.values())
        postings = self._hashes.nbytes + self._places.nbytes
        return vectors + postings + (len(self) + 4) * _BYTES_PER_DOCUMENT

    def _updated(self, rows: Sequence[Row], present: Collection[str] | None) -> Corpus:
        """A corpus with `rows` put, and without the documents that are no longer `present`."""
        replaced = {str(row.id) for row in rows}
        keep = [
            id_ not in replaced and (present is None or id_ in present)
            for id_ in map(str, self.ids)
        ]
        return (self if all(keep) else self._only(keep))._extended(rows)

    def _only(self, keep: list[bool]) -> Corpus:
        kept = np.array(keep)
        moved_to = np.where(kept, kept.cumsum() - 1, -1).astype(np.int32)
        new = Corpus()
        new.ids = list(itertools.compress(self.ids, keep))
        new.attributes = list(itertools.compress(self.attributes, keep))
        new.lengths = self.lengths[kept]
        moved = moved_to.take(self._places)
        entries = moved >= 0
        new._hashes, new._places = self._hashes[entries], moved[entries]
        for embedder, (places, matrix) in self._vectors.items():
            if (rows := kept[places]).any():
                new._vectors[embedder] = moved_to[places[rows]], matrix[rows]
        return new

    def _extended(self, rows: Sequence[Row]) -> Corpus:
        new = Corpus()
        new.ids = self.ids + [row.id for row in rows]
        new.attributes = self.attributes + [row.attributes for row in rows]
        lengths = np.array([len(row.terms) for row in rows], np.int64)
        new.lengths = np.concatenate([self.lengths, lengths])
        places = np.arange(len(self), len(new), dtype=np.int32)

        hashes = keys_of(itertools.chain.from_iterable(row.terms for row in rows))
        order = hashes.argsort()
        gaps = self._hashes.searchsorted(hashes[order])
        new._hashes = np.insert(self._hashes, gaps, hashes[order])
        new._places = np.insert(self._places, gaps, places.repeat(lengths)[order])

        new._vectors = dict(self._vectors)
        for embedder in {row.embedder for row in rows if row.embedder}:
            made = [row.embedder == embedder for row in rows]
            data = b"".join(row.vector or b"" for row in itertools.compress(rows, made))
            owners, matrix = places[made], np.frombuffer(data, "<f4").reshape(sum(made), -1)
            if earlier := self._vectors.get(embedder):
                owners = np.concatenate([earlier[0], owners])
                matrix = np.concatenate([earlier[1], matrix])
            new._vectors[embedder] = owners, matrix
        return new
