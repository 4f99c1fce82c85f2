"""From a cached corpus to the one that a transaction sees, reading only what differs."""

from __future__ import annotations

from typing import NamedTuple

from ..engine import Transaction
from . import documents
from .corpus import Snapshot
from .documents import Version


class Scope(NamedTuple):
    version: Version
    corpus: Snapshot

    @property
    def nbytes(self) -> int:
        return self.corpus.nbytes


def scope(
    tx: Transaction, index: str, name: str, now: Version, cached: Scope | None
) -> tuple[Snapshot, Scope | None]:
    """The scope's corpus, and the entry that should replace `cached`, if any should."""
    if cached is None or cached.version.epoch != now.epoch:
        cached = Scope(Version(now.epoch, 0, now.removed_in), Snapshot())
    then, corpus = cached
    if then == now:
        return corpus, None
    if then.number >= now.number:
        return _rewound(tx, index, name, corpus.until(now.number)), None
    gone: set[str] = set()
    if corpus and now.removed_in > then.number:
        gone = set(map(str, corpus.ids)) - documents.ids(tx, index, name)
    if tx.writable:
        corpus = corpus.detached()
    corpus = corpus.updated(documents.written_since(tx, index, name, then.number), gone)
    return corpus, Scope(now, corpus)


def _rewound(tx: Transaction, index: str, name: str, unchanged: Snapshot) -> Snapshot:
    """For a reader behind the cache: add what has been replaced or deleted since it began."""
    if len(unchanged) == documents.size(tx, index, name):
        return unchanged
    missing = documents.ids(tx, index, name).difference(map(str, unchanged.ids))
    return unchanged.detached().updated(documents.fetch(tx, index, name, sorted(missing)))
