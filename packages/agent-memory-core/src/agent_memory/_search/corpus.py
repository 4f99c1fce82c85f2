"""The documents of one scope at one version, as arrays."""

from __future__ import annotations

import bisect
import itertools
import threading
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .documents import DocumentId, Row
from .segments import Keys, Numbers, Segment, keys_of, merged, segment_of, spans

T = TypeVar("T")

Scores = NDArray[np.float64]
"""One number for each document of a corpus, in the order of its `ids`."""

_BYTES_PER_DOCUMENT = 500
"""Its id, its attributes and what rankers derive from them."""

_VALUES_KEPT = 3
"""Of each derived value, so that a reader who is a write or two behind finds one to extend."""

_PAGE_BYTES = 4 * 2**20
_NONE = np.zeros(0, np.int64)


@dataclass
class _Log:
    """What only grows. Corpora that differ by added documents share one, each seeing its start."""

    ids: list[DocumentId] = field(default_factory=list)
    attributes: list[Any] = field(default_factory=list)
    versions: array[int] = field(default_factory=lambda: array("q"))
    lengths: Scores = field(default_factory=lambda: np.zeros(0))
    """With room to spare."""
    derived: dict[object, dict[int, Any]] = field(default_factory=dict)
    """For each function, its values by the number of documents that they cover."""
    deriving: threading.RLock = field(default_factory=threading.RLock)
    _places: dict[str, int] = field(default_factory=dict)
    _placing: threading.Lock = field(default_factory=threading.Lock)

    def extend(
        self,
        ids: Sequence[DocumentId],
        versions: Iterable[int],
        attributes: Iterable[Any],
        lengths: Numbers,
    ) -> None:
        start, stop = len(self.ids), len(self.ids) + len(ids)
        if stop > len(self.lengths):
            self.lengths = np.concatenate([self.lengths[:start], np.zeros(len(ids) + stop // 4)])
        self.ids += ids
        self.lengths[start:stop] = lengths
        self.attributes += attributes
        self.versions.extend(versions)

    def place(self, id_: DocumentId) -> int | None:
        """The places are noted when one is first asked for, since many searches need none."""
        with self._placing:
            start = len(self._places)
            self._places.update(zip(map(str, self.ids[start:]), itertools.count(start)))
        return self._places.get(str(id_))

    def only(self, kept: NDArray[np.bool_]) -> _Log:
        flags, same = kept.tolist(), int(np.append(kept, False).argmin())
        return _Log(
            list(itertools.compress(self.ids, flags)),
            list(itertools.compress(self.attributes, flags)),
            array("q", itertools.compress(self.versions, flags)),
            self.lengths[: len(kept)][kept],
            {
                build: {size: value for size, value in values.items() if size <= same}
                for build, values in self.derived.copy().items()
            },
        )


class _Start(Sequence[T]):
    """The first items of a list that may grow, with no copy made."""

    def __init__(self, items: list[T], size: int) -> None:
        self._items, self._places = items, range(size)

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            places = self._places[place]
            if places.step == 1:
                return self._items[places.start : places.stop]
            return [self._items[each] for each in places]
        return self._items[self._places[place]]

    def __iter__(self) -> Iterator[T]:
        return itertools.islice(self._items, len(self))

    def __eq__(self, other: object) -> bool:
        return list(self) == other

    def __repr__(self) -> str:
        return repr(list(self))


class Corpus:
    """Never changes, so any thread may use it. Documents are in the order of their last put."""

    def __init__(self, log: _Log | None = None, segments: tuple[Segment, ...] = ()) -> None:
        self._log = log or _Log()
        self._segments = segments
        *self._firsts, self._size = itertools.accumulate(map(len, segments), initial=0)
        self.ids: Sequence[DocumentId] = _Start(self._log.ids, self._size)
        self.attributes: Sequence[Any] = _Start(self._log.attributes, self._size)
        self.lengths: Scores = self._log.lengths[: self._size]

    def __len__(self) -> int:
        return self._size

    def place(self, id: DocumentId) -> int | None:
        """Where that document is in `ids`, if it is there."""
        place = self._log.place(id)
        return place if place is not None and place < self._size else None

    def counts(
        self, terms: Sequence[str] | Numbers, *, alike: bool = False, most: float | None = None
    ) -> tuple[Numbers, Numbers, Numbers]:
        """For each term or key and each document that has it: which, the place, and how often.

        With `alike`, a word also stands for those with the same first four letters. A document is
        then given once for each of them that it has. A term with over `most` entries is left out.
        """
        kept, starts, sizes = spans(self._segments, _keys(terms), alike=alike, most=most)
        in_segment, each = sizes.sum(axis=1), sizes.ravel()
        which = kept[None].repeat(len(sizes), axis=0).repeat(each)
        entries = np.arange(len(which)) + (starts.ravel() + each - each.cumsum()).repeat(each)
        places, counts, done = [_NONE], [_NONE], 0
        for segment, size in zip(self._segments, in_segment.tolist(), strict=True):
            if size:
                own, done = entries[done : done + size], done + size
                places.append(segment.places.take(own))
                counts.append(segment.counts.take(own))
        firsts = np.array(self._firsts, np.int64).repeat(in_segment)
        return which, np.concatenate(places) + firsts, np.concatenate(counts)

    def frequency(self, terms: Sequence[str] | Numbers, *, alike: bool = False) -> Numbers:
        """How many entries `counts` has for each of these terms or keys."""
        having: Numbers = spans(self._segments, _keys(terms), alike=alike)[2].sum(axis=0)
        return having

    def keys_at(self, place: int) -> Keys:
        """Those of one document's terms, in turn."""
        number = bisect.bisect_right(self._firsts, place) - 1
        segment, own = self._segments[number], place - self._firsts[number]
        return segment.keys[segment.terms[segment.bounds[own] : segment.bounds[own + 1]]]

    def vectors(self) -> Iterator[tuple[bytes, Numbers, NDArray[np.float32]]]:
        """In groups: the fingerprint of an embedder, places, and those documents' vectors."""
        for first, segment in self._placed():
            for embedder, (places, matrix) in segment.vectors.items():
                yield embedder, places + first, matrix

    def derived(self, build: Callable[[Corpus], T]) -> T:
        """`build(self)`, worked out once for this version of the scope.

        If the value has a method `extended(corpus, start)`, that is called instead of `build`
        when documents were only added, from the place `start` on. It returns a new value.
        """
        with self._log.deriving:
            values = self._log.derived.get(build, {})
            start = max((size for size in values if size <= self._size), default=-1)
            value: T
            if start == self._size:
                value = values[start]
                return value
            extended = getattr(values.get(start), "extended", None)
            value = extended(self, start) if extended else build(self)
            older = list(values.items())[1 - _VALUES_KEPT :] if hasattr(value, "extended") else []
            self._log.derived[build] = dict([*older, (self._size, value)])
            return value

    def _placed(self) -> Iterator[tuple[int, Segment]]:
        return zip(self._firsts, self._segments, strict=True)


class Snapshot(Corpus):
    """A corpus with what only the cache may use: the ways from it to another version."""

    @property
    def nbytes(self) -> int:
        arrays = sum(segment.nbytes for segment in self._segments)
        return arrays + (self._size + 4) * _BYTES_PER_DOCUMENT

    def updated(self, rows: Iterable[Row], gone: Collection[str] = ()) -> Snapshot:
        """With `rows` put, and without the ids that are `gone`. Only one thread at a time."""
        rows = list(rows) if self else rows
        stale = [*gone, *(row.id for row in rows)] if self else []
        if places := [place for id_ in stale if (place := self.place(id_)) is not None]:
            kept = np.ones(self._size, np.bool_)
            kept[places] = False
            base = Snapshot(self._log.only(kept), self._only(kept))
        else:
            base = self if self._size == len(self._log.ids) else self.detached()
        return base.extended(rows)

    def extended(self, rows: Iterable[Row]) -> Snapshot:
        segments = self._segments
        for page in _pages(rows):
            segments = merged([*segments, new := segment_of(page)])
            ids, versions, _, attributes, *_ = zip(*page, strict=True)
            self._log.extend(ids, versions, attributes, new.lengths)
        return Snapshot(self._log, segments)

    def with_segment(
        self,
        segment: Segment,
        ids: Sequence[DocumentId],
        versions: Iterable[int],
        attributes: Iterable[Any],
    ) -> Snapshot:
        self._log.extend(ids, versions, attributes, segment.lengths)
        return Snapshot(self._log, (*self._segments, segment))

    def compact(self) -> Snapshot:
        """With as few segments as `extended` leaves, since each slows every search."""
        return Snapshot(self._log, merged(self._segments))

    def detached(self) -> Snapshot:
        """An equal corpus, whose updates leave no trace in this one's log."""
        return Snapshot(self._log.only(np.ones(self._size, np.bool_)), self._segments)

    def until(self, version: int) -> Snapshot:
        """Without the documents that were written after that version."""
        size = bisect.bisect_right(self._log.versions, version, hi=self._size)
        return Snapshot(self._log, self._only(np.arange(self._size) < size))

    def _only(self, kept: NDArray[np.bool_]) -> tuple[Segment, ...]:
        left = (each.only(kept[first : first + len(each)]) for first, each in self._placed())
        return merged(each for each in left if len(each))


def _keys(terms: Sequence[str] | Numbers) -> Numbers:
    return terms if isinstance(terms, np.ndarray) else keys_of(terms)


def _pages(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """A few at a time: as Python objects, rows take ten times the memory."""
    page, size = [], 0
    for row in rows:
        page.append(row)
        size += 8 * (1 + len(row.terms)) + len(row.vector or b"")
        if size >= _PAGE_BYTES:
            yield page
            page, size = [], 0
    if page:
        yield page
