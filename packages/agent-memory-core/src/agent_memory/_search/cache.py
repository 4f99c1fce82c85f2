"""What a process keeps for its indexes: their embedders, and the corpora last searched."""

from __future__ import annotations

import threading
from collections import OrderedDict
from typing import TYPE_CHECKING

from ..engine import Transaction
from . import documents
from .embedder import Embedder, embedder_for

if TYPE_CHECKING:
    from .corpus import Corpus

_CACHE_BYTES = 128 * 2**20


class Catalog:
    def __init__(self, embedder: Embedder | None) -> None:
        self._embedders: dict[str | None, Embedder | None] = {None: embedder}
        self._lock = threading.Lock()
        self._cached: OrderedDict[tuple[str, str], tuple[documents.Version, Corpus]] = OrderedDict()
        self._bytes = 0

    def embedder(self, index: str | None = None) -> Embedder | None:
        return self._embedders.get(index, self._embedders[None])

    def embeds(self) -> bool:
        return any(self._embedders.values())

    def set_embedder(self, index: str, setting: object) -> None:
        self._embedders[index] = embedder_for(setting)

    def corpus(self, tx: Transaction, index: str, scope: str) -> Corpus:
        """The scope as `tx` sees it, built on the cached corpus where that is its past."""
        from .corpus import Corpus  # NumPy is loaded by the first search, not by every program.

        now = documents.version(tx, index, scope)
        if now is None:
            return Corpus()
        then, corpus = self._cached.get((index, scope), (None, None))
        if then is None or corpus is None or then.epoch != now.epoch or then.number > now.number:
            corpus = Corpus()._updated(documents.written_since(tx, index, scope, 0), None)
        elif then != now:
            present = documents.ids(tx, index, scope) if now.removed_in > then.number else None
            corpus = corpus._updated(
                documents.written_since(tx, index, scope, then.number), present
            )
        # A write may be rolled back, and its version number then given to other changes.
        if not tx.writable:
            self._keep((index, scope), now, corpus)
        return corpus

    def _keep(self, key: tuple[str, str], version: documents.Version, corpus: Corpus) -> None:
        with self._lock:
            if (earlier := self._cached.pop(key, None)) is not None:
                self._bytes -= earlier[1]._bytes()
            self._cached[key] = version, corpus
            self._bytes += corpus._bytes()
            while self._bytes > _CACHE_BYTES and len(self._cached) > 1:
                self._bytes -= self._cached.popitem(last=False)[1][1]._bytes()

    def forget(self) -> None:
        with self._lock:
            self._cached.clear()
            self._bytes = 0
