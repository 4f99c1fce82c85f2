"""From a cached corpus to the one that a transaction sees, reading only what differs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..engine import Transaction
from . import documents, packs
from .corpus import Snapshot
from .documents import Origin, Row, Summary, Version

_BYTES_PER_SCOPE = 300

_MOST_LEFT_OUT = 128
"""Unneeded documents are added once they are more than this, since each search lists them."""

_FEW = 32
"""Changed scopes of a range are read one by one, up to this many or a tenth of them."""


class Scope(NamedTuple):
    version: Version
    corpus: Snapshot

    @property
    def nbytes(self) -> int:
        return self.corpus.nbytes


def scope(
    tx: Transaction,
    index: Origin,
    name: str,
    now: Version,
    unneeded: Callable[[str], bool] | None,
    cached: Scope | None,
) -> tuple[Snapshot, Scope | None]:
    """The scope's corpus, and the entry that should replace `cached`, if any should."""
    if cached is None or cached.version.epoch != now.epoch:
        corpus = packs.load(tx, index, name)
        return corpus, Scope(now, corpus)
    then, corpus = cached
    if then == now:
        return corpus, None
    if then.number >= now.number:
        return _rewound(tx, index, name, corpus.until(now.number)), None
    gone: set[str] = set()
    if corpus and now.removed_in > then.number:
        gone = set(map(str, corpus.ids)) - documents.ids(tx, index.name, name)
    elif unneeded:
        new = documents.ids_since(tx, index.name, name, then.number, _MOST_LEFT_OUT + 1)
        if len(new) <= _MOST_LEFT_OUT and all(map(unneeded, new)):
            return corpus, None
    if tx.writable:
        corpus = corpus.detached()
    corpus = corpus.updated(documents.written_since(tx, index, name, then.number), gone)
    return corpus, Scope(now, corpus)


def _rewound(tx: Transaction, index: Origin, name: str, unchanged: Snapshot) -> Snapshot:
    """For a reader behind the cache: add what has been replaced or deleted since it began."""
    if len(unchanged) == documents.size(tx, index.name, name):
        return unchanged
    missing = documents.ids(tx, index.name, name).difference(map(str, unchanged.ids))
    return unchanged.detached().updated(documents.fetch(tx, index, name, sorted(missing)))


class Range(NamedTuple):
    """Many scopes as one corpus. A document's attributes are its scope and its id."""

    summary: Summary
    versions: dict[str, tuple[int, int, int]]
    corpus: Snapshot

    @property
    def nbytes(self) -> int:
        return self.corpus.nbytes + len(self.versions) * _BYTES_PER_SCOPE


def scopes(
    tx: Transaction, index: Origin, low: str, high: str, now: Summary, cached: Range | None
) -> tuple[Snapshot, Range | None]:
    """`scope`, for all the scopes from `low` to just before `high`."""
    if cached is not None and cached.summary == now:
        return cached.corpus, None
    versions = documents.versions(tx, index.name, low, high)
    before = cached.versions if cached else {}
    changed = [name for name, version in versions.items() if before.get(name) != version]
    if cached is None or len(changed) > max(_FEW, len(versions) // 10):
        corpus = Snapshot().updated(_in_range(documents.between(tx, index, low, high)))
        return corpus, Range(now, versions, corpus)

    rows: list[tuple[str, Row]] = []
    left: dict[str, set[str]] = {name: set() for name in before.keys() - versions.keys()}
    for name in changed:
        then, version = Version(*before.get(name, (0, 0, 0))), Version(*versions[name])
        follows = then.epoch == version.epoch and then.number < version.number
        since = then.number if follows else 0
        rows += [(name, row) for row in documents.written_since(tx, index, name, since)]
        if name in before and not (follows and version.removed_in <= since):
            left[name] = documents.ids(tx, index.name, name)
    corpus = cached.corpus.detached() if tx.writable else cached.corpus
    gone = [
        _key(name, id_)
        for name, id_ in (corpus.attributes if left else ())
        if name in left and str(id_) not in left[name]
    ]
    corpus = corpus.updated(_in_range(rows), gone)
    return corpus, Range(now, versions, corpus)


def with_nothing_removed(
    tx: Transaction, cached: Sequence[tuple[Any, Scope | Range]]
) -> Iterator[tuple[Any, Scope | Range]]:
    """The cache's entries that hold no deleted document, with their keys."""
    now = documents.versions_of(tx, [key for key, entry in cached if isinstance(entry, Scope)])
    for key, entry in cached:
        if isinstance(entry, Range):
            found = documents.versions(tx, *key)
            pairs = [(then, found.get(name)) for name, then in entry.versions.items()]
        else:
            pairs = [(entry.version, now.get(key))]
        if all(new and (new[0], new[2]) == (then[0], then[2]) for then, new in pairs):
            yield key, entry


def _in_range(rows: Iterable[tuple[str, Row]]) -> Iterator[Row]:
    return (row._replace(id=_key(name, row.id), attributes=(name, row.id)) for name, row in rows)


def _key(scope: str, id_: object) -> str:
    return f"{len(scope)} {scope}{id_}"
