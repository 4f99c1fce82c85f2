"""The terms and vectors of a run of documents, as arrays that never change.

A corpus is a few segments, the newest the smallest, so that adding a document rewrites little.
"""

from __future__ import annotations

import itertools
import zlib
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

_LARGEST = 8 * 2**20
"""Segments are not merged past this many bytes, which bounds the pause that a merge makes."""

_SMALLEST = 16 * 2**10
_GROWTH = 4
_FIRST_FEW = 2

_ROOT = 4
_MOST_KEYS = 100_000
_OWN_BITS = 2**32 - 1


class _Keys(dict[str, int]):
    """The keys of recent terms. Packs hold keys, so the way they are made is part of the format."""

    def __missing__(self, term: str) -> int:
        if len(self) >= _MOST_KEYS:
            self.clear()
        own = zlib.crc32(term.encode())
        # Vowels that are written as marks are not letters to `isalpha`.
        has_a_root = len(term) > _ROOT and (term.isalpha() or not term.isascii())
        root = zlib.crc32(term[:_ROOT].encode()) if has_a_root else own
        self[term] = key = (root >> 1) << 32 | own
        return key


_key = _Keys().__getitem__


def keys_of(terms: Iterable[str]) -> Keys:
    """The number that stands for each term. Words that begin alike have neighbouring numbers."""
    return np.fromiter(map(_key, terms), np.int64)


def spans(
    segments: Sequence[Segment], keys: Numbers, *, alike: bool, most: float | None = None
) -> tuple[Numbers, Numbers, Numbers]:
    """Where the documents of each key, or of its root, begin in `places`, and how many they are.

    Both have a row for each segment, and a column for each key that has at most `most` entries.
    The numbers of those keys come first. Many keys are found far sooner in rising order.
    """
    ignored = _OWN_BITS * alike
    which, edges = np.arange(len(keys)), np.array([(keys & ~ignored) - 1, keys | ignored]).T
    both = np.zeros((0, len(keys), 2), np.int64)
    while len(both) < len(segments):
        # A few segments show that a word is common, and it is not looked for in the others.
        some = segments[len(both) : None if most is None else _GROWTH * len(both) + _FIRST_FEW]
        sought = edges[which].ravel()
        found = [each.starts.take(each.keys.searchsorted(sought, "right")) for each in some]
        both = np.concatenate([both, np.reshape(found, (len(some), len(which), 2))])
        if most is not None:
            (rare,) = ((both[..., 1] - both[..., 0]).sum(axis=0) <= most).nonzero()
            which, both = which[rare], both.take(rare, axis=1)
    return which, both[..., 0], both[..., 1] - both[..., 0]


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
    def lengths(self) -> Numbers:
        return self.bounds[1:] - self.bounds[:-1]

    @cached_property
    def nbytes(self) -> int:
        arrays = [self.keys, self.terms, self.bounds, self.places, self.counts, self.starts]
        return sum(each.nbytes for each in itertools.chain(arrays, *self.vectors.values()))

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


def segment_of(rows: Sequence[Row]) -> Segment:
    used = keys_of(itertools.chain.from_iterable([row.terms for row in rows]))
    lengths, size, order = np.array([len(row.terms) for row in rows]), len(rows), used.argsort()
    keys, terms, _ = _numbered(used, order)
    pairs = terms.astype(np.int64) * size + np.arange(size).repeat(lengths)
    pairs.sort()
    (edges,) = _changes(pairs).nonzero()
    pairs = pairs[edges[:-1]]
    return Segment(
        keys,
        terms,
        _bounds(lengths),
        (pairs % size).astype(np.min_scalar_type(size)),
        _narrow(edges[1:] - edges[:-1]),
        pairs.searchsorted(np.arange(0, (len(keys) + 1) * size, size)).astype(np.int32),
        vectors_of([(row.embedder, row.vector) for row in rows]),
    )


def vectors_of(rows: Sequence[tuple[bytes | None, bytes | None]]) -> Vectors:
    """From each document's embedder and vector."""
    vectors: Vectors = {}
    for embedder in {made_by for made_by, _ in rows if made_by}:
        places = [place for place, (made_by, _) in enumerate(rows) if made_by == embedder]
        data = b"".join([rows[place][1] or b"" for place in places])
        vectors[embedder] = np.array(places), np.frombuffer(data, "<f4").reshape(len(places), -1)
    return vectors


def merged(parts: Iterable[Segment]) -> tuple[Segment, ...]:
    """The same documents, in segments that are each several times as large as the next."""
    groups: list[tuple[int, list[Segment]]] = []
    for part in parts:
        size, group = part.nbytes, [part]
        while groups and _belong_together(groups[-1][0], size):
            earlier_size, earlier = groups.pop()
            size, group = earlier_size + size, earlier + group
        groups.append((size, group))
    return tuple(_joined(group) if len(group) > 1 else group[0] for _, group in groups)


def _belong_together(earlier: int, later: int) -> bool:
    return earlier < max(_GROWTH * later, _SMALLEST) and earlier + later <= _LARGEST


def _joined(parts: Sequence[Segment]) -> Segment:
    """Only the keys are sorted. The documents of each are moved as they are."""
    *firsts, size = itertools.accumulate(map(len, parts), initial=0)
    all_keys = np.concatenate([part.keys for part in parts])
    having = np.concatenate([part.starts[1:] - part.starts[:-1] for part in parts])
    order = all_keys.argsort(kind="stable")
    order = order[having[order] > 0]  # A key may have lost all its documents.
    keys, numbers, is_first = _numbered(all_keys, order)
    starts = _bounds(having[order])
    entries = (having.cumsum()[order] - starts[1:]).astype(np.int32).repeat(having[order])
    entries += np.arange(len(entries), dtype=np.int32)

    terms, places, narrow = [], [], np.min_scalar_type(size)
    pieces: dict[bytes, list[tuple[Numbers, NDArray[np.float32]]]] = {}
    for part, first in zip(parts, firsts, strict=True):
        terms.append(numbers[part.terms])
        numbers = numbers[len(part.keys) :]
        places.append(part.places.astype(narrow) + first)
        for embedder, (own, matrix) in part.vectors.items():
            pieces.setdefault(embedder, []).append((own + first, matrix))
    return Segment(
        keys,
        np.concatenate(terms),
        _bounds(np.concatenate([part.lengths for part in parts])),
        np.concatenate(places)[entries],
        np.concatenate([part.counts for part in parts])[entries],
        starts[is_first].astype(np.int32),
        {
            embedder: (np.concatenate([p for p, _ in some]), np.concatenate([m for _, m in some]))
            for embedder, some in pieces.items()
        },
    )


def _numbered(keys: Keys, order: Numbers) -> tuple[Keys, Numbers, NDArray[np.bool_]]:
    """The distinct keys, where each key is among them, and the `_changes` of the keys in order."""
    rising = keys[order]
    is_first = _changes(rising)
    distinct = rising[is_first[:-1]]
    numbers = np.empty(len(keys), np.min_scalar_type(len(distinct)))
    numbers[order] = is_first[:-1].cumsum() - 1
    return distinct, numbers, is_first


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
