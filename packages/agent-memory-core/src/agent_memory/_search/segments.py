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
        moved_to, lengths, entries = kept.cumsum() - 1, np.diff(self.bounds), kept[self.places]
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


def segment_of(rows: Sequence[Row]) -> Segment:
    vectors: Vectors = {}
    for embedder in {row.embedder for row in rows if row.embedder}:
        places = [place for place, row in enumerate(rows) if row.embedder == embedder]
        data = b"".join([rows[place].vector or b"" for place in places])
        vectors[embedder] = np.array(places), np.frombuffer(data, "<f4").reshape(len(places), -1)
    used = keys_of(itertools.chain.from_iterable([row.terms for row in rows]))
    return _inverted(used, np.array([len(row.terms) for row in rows]), vectors)


def merged(segments: Iterable[Segment]) -> tuple[Segment, ...]:
    """The same documents, in segments that are each several times as large as the next."""
    result: list[Segment] = []
    for last in filter(len, segments):
        while result and _belong_together(result[-1], last):
            last = _joined(result.pop(), last)
        result.append(last)
    return tuple(result)


def _belong_together(one: Segment, other: Segment) -> bool:
    alike = one.nbytes < max(_GROWTH * other.nbytes, _SMALLEST)
    return alike and one.nbytes + other.nbytes <= LARGEST


def _joined(one: Segment, other: Segment) -> Segment:
    vectors = dict(one.vectors)
    for embedder, (places, matrix) in other.vectors.items():
        earlier = vectors.get(embedder, (places[:0], matrix[:0]))
        vectors[embedder] = (
            np.concatenate([earlier[0], places + len(one)]),
            np.concatenate([earlier[1], matrix]),
        )
    used = np.concatenate([one.keys[one.terms], other.keys[other.terms]])
    return _inverted(used, np.concatenate([np.diff(one.bounds), np.diff(other.bounds)]), vectors)


def _inverted(used: Keys, lengths: Numbers, vectors: Vectors) -> Segment:
    keys, terms = np.unique(used, return_inverse=True)
    size = len(lengths)
    pairs, counts = np.unique(terms * size + np.arange(size).repeat(lengths), return_counts=True)
    starts = pairs.searchsorted(np.arange(len(keys) + 1) * size)
    return Segment(
        keys,
        _narrow(terms),
        _bounds(lengths),
        _narrow(pairs % size),
        _narrow(counts),
        starts,
        vectors,
    )


def _bounds(sizes: NDArray[Any]) -> Numbers:
    bounds = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=bounds[1:])
    return bounds


def _narrow(numbers: Numbers) -> Numbers:
    """In as few bytes as will do. Widen them again before any sum."""
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))
