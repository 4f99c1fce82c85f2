"""The terms and vectors of a run of documents, as arrays that never change.

A corpus is a few segments, the newest the smallest, so that adding a document rewrites little.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .documents import Row

Numbers = NDArray[np.integer[Any]]
Keys = NDArray[np.int64]
Vectors = dict[bytes, tuple[Numbers, NDArray[np.float32]]]
"""For each embedder's fingerprint: the places of the documents that it made, and their vectors."""

LARGEST = 4 * 2**20
"""Segments are not merged past this many bytes, which bounds the pause that a merge makes."""

_SMALLEST = 16 * 2**10
_GROWTH = 4


def keys_of(terms: Iterable[str]) -> Keys:
    """The number that stands for each term. It means nothing in another process."""
    return np.fromiter(map(hash, terms), np.int64)


@dataclass(frozen=True, eq=False)
class Run:
    """Documents on their way into a segment."""

    used: Keys
    """Their terms in turn."""
    lengths: Numbers
    vectors: Vectors

    @property
    def nbytes(self) -> int:
        arrays = itertools.chain([self.used, self.lengths], *self.vectors.values())
        return sum(each.nbytes for each in arrays)


@dataclass(frozen=True, eq=False)
class Segment:
    """Places count from the segment's first document."""

    keys: Keys
    """Each distinct term, in rising order."""
    terms: Numbers
    """The documents' terms in turn, as indexes of `keys`. `bounds` says where each one's begin."""
    bounds: Numbers
    places: Numbers
    """The documents that have each key in turn. `starts` says where each key's begin."""
    counts: Numbers
    starts: Numbers
    vectors: Vectors

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def used(self) -> Keys:
        return self.keys.take(self.terms)

    @property
    def lengths(self) -> Numbers:
        return self.bounds[1:] - self.bounds[:-1]

    @cached_property
    def nbytes(self) -> int:
        arrays = [self.keys, self.terms, self.bounds, self.places, self.counts, self.starts]
        return sum(each.nbytes for each in itertools.chain(arrays, *self.vectors.values()))

    def spans(self, keys: Numbers) -> tuple[Numbers, Numbers]:
        """Where each key's documents begin in `places`, and how many they are."""
        starts = self.starts[self.keys.searchsorted(keys)]
        return starts, self.starts[self.keys.searchsorted(keys, "right")] - starts

    def only(self, kept: NDArray[np.bool_]) -> Segment:
        if kept.all():
            return self
        moved_to, lengths, entries = kept.cumsum() - 1, self.lengths, kept[self.places]
        return Segment(
            self.keys,
            self.terms[kept.repeat(lengths)],
            _bounds(lengths[kept]),
            _narrow(moved_to)[self.places[entries]],
            self.counts[entries],
            _bounds(entries)[self.starts],
            {
                embedder: (moved_to[places[rows]], matrix[rows])
                for embedder, (places, matrix) in self.vectors.items()
                if (rows := kept[places]).any()
            },
        )


def run_of(rows: Sequence[Row]) -> Run:
    vectors: Vectors = {}
    for embedder in {row.embedder for row in rows if row.embedder}:
        places = [place for place, row in enumerate(rows) if row.embedder == embedder]
        data = b"".join([rows[place].vector or b"" for place in places])
        vectors[embedder] = np.array(places), np.frombuffer(data, "<f4").reshape(len(places), -1)
    used = keys_of(itertools.chain.from_iterable([row.terms for row in rows]))
    return Run(used, np.array([len(row.terms) for row in rows]), vectors)


def merged(parts: Iterable[Segment | Run]) -> tuple[Segment, ...]:
    """The same documents, in segments that are each several times as large as the next."""
    groups: list[tuple[int, list[Segment | Run]]] = []
    for part in parts:
        size, group = part.nbytes, [part]
        while groups and _belong_together(groups[-1][0], size):
            earlier_size, earlier = groups.pop()
            size, group = earlier_size + size, earlier + group
        groups.append((size, group))
    return tuple(_joined(group) for _, group in groups)


def _belong_together(earlier: int, later: int) -> bool:
    return earlier < max(_GROWTH * later, _SMALLEST) and earlier + later <= LARGEST


def _joined(parts: Sequence[Segment | Run]) -> Segment:
    if len(parts) == 1:
        one = parts[0]
        return one if isinstance(one, Segment) else _inverted(one.used, one.lengths, one.vectors)
    lengths, first = [part.lengths for part in parts], 0
    pieces: dict[bytes, list[tuple[Numbers, NDArray[np.float32]]]] = {}
    for part, own in zip(parts, lengths, strict=True):
        for embedder, (places, matrix) in part.vectors.items():
            pieces.setdefault(embedder, []).append((places + first, matrix))
        first += len(own)
    vectors = {
        embedder: (np.concatenate([p for p, _ in some]), np.concatenate([m for _, m in some]))
        for embedder, some in pieces.items()
    }
    return _inverted(
        np.concatenate([part.used for part in parts]), np.concatenate(lengths), vectors
    )


def _inverted(used: Keys, lengths: Numbers, vectors: Vectors) -> Segment:
    order, size = used.argsort(), len(lengths)
    rising = used[order]
    is_first = _changes(rising)[:-1]
    keys, ranks = rising[is_first], is_first.cumsum() - 1
    terms = np.empty(len(used), np.min_scalar_type(len(keys)))
    terms[order] = ranks
    pairs = ranks * size + np.arange(size).repeat(lengths)[order]
    pairs.sort()
    (edges,) = _changes(pairs).nonzero()
    pairs = pairs[edges[:-1]]
    return Segment(
        keys,
        terms,
        _bounds(lengths),
        (pairs % size).astype(np.min_scalar_type(size)),
        _narrow(edges[1:] - edges[:-1]),
        pairs.searchsorted(np.arange(0, (len(keys) + 1) * size, size)),
        vectors,
    )


def _changes(rising: Numbers) -> NDArray[np.bool_]:
    """Where a new value begins, and the end. For a few values, `np.unique` takes far longer."""
    changes = np.ones(len(rising) + 1, np.bool_)
    np.not_equal(rising[1:], rising[:-1], out=changes[1:-1])
    return changes


def _bounds(sizes: NDArray[Any]) -> Numbers:
    bounds = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=bounds[1:])
    return bounds


def _narrow(numbers: Numbers) -> Numbers:
    """In as few bytes as will do. Widen them again before any sum."""
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))
