"""What a process keeps for its indexes: their embedders, and the corpora last searched."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable, Hashable
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from cachetools import LRUCache

from .._concurrency import after_fork
from ..engine import Transaction
from . import documents
from .documents import Origin, Summary, Texts
from .embedder import Embedder
from .options import SearchOptions

if TYPE_CHECKING:
    from .corpus import Corpus


class Entry(Protocol):
    @property
    def nbytes(self) -> int: ...


E = TypeVar("E", bound=Entry)
T = TypeVar("T")


class Catalog:
    def __init__(self, options: SearchOptions | None) -> None:
        self._options = options = options or SearchOptions()
        self._embedders: dict[str | None, Embedder | None] = {None: options.embedder}
        self._texts: dict[str, Texts] = {}
        self.after_fork()
        after_fork(self)

    def after_fork(self) -> None:
        """A thread of the parent may have been halfway through an update."""
        self._corpora = _Corpora(self._options.cache_bytes)

    def embedder(self, index: str | None = None) -> Embedder | None:
        return self._embedders.get(index, self._embedders[None])

    def embeds(self) -> bool:
        return any(self._embedders.values())

    def set_embedder(self, index: str, setting: object) -> None:
        self._embedders[index] = self._options.embedder_for(setting)

    def origin(self, index: str) -> Origin:
        return Origin(index, self._texts.get(index))

    def origins(self) -> list[Origin]:
        """The indexes that may borrow their texts."""
        return list(map(self.origin, self._texts))

    def set_texts(self, index: str, texts: Texts) -> None:
        self._texts[index] = texts
        self._corpora = _Corpora(self._options.cache_bytes)  # They may lack those texts.

    def corpus(
        self, tx: Transaction, index: str, scope: str, unneeded: Callable[[str], bool] | None = None
    ) -> Corpus:
        """The scope as `tx` sees it, built on the cached corpus."""
        # NumPy is loaded by the first search, not by every program.
        from . import loading
        from .corpus import Corpus

        now = documents.version(tx, index, scope)
        if now is None:
            return Corpus()
        load = partial(loading.scope, tx, self.origin(index), scope, now, unneeded)
        return self._corpora.use(tx, (index, scope), load)

    def range(self, tx: Transaction, index: str, low: str, high: str, now: Summary) -> Corpus:
        """The scopes from `low` to just before `high` as one corpus; see `loading.Range`."""
        from . import loading

        load = partial(loading.scopes, tx, self.origin(index), low, high, now)
        return self._corpora.use(tx, (index, low, high), load)

    def forget(self, tx: Transaction | None = None) -> None:
        """Drop what was made from text that has been deleted. A load under way keeps nothing.

        With no `tx`, in which to see what that is, every corpus is dropped.
        """
        held, self._corpora = self._corpora.entries(), _Corpora(self._options.cache_bytes)
        if tx and held:
            from . import loading

            for key, entry in loading.with_nothing_removed(tx, held):
                self._corpora.keep(key, entry)
        for embedder in filter(None, list(self._embedders.values())):
            embedder.forget()


class _Corpora:
    """The least recently used go first. One that would crowd out the rest is kept beside them."""

    def __init__(self, budget: int) -> None:
        self._lock = threading.Lock()
        self._usual: LRUCache[Hashable, Any] = LRUCache(budget, lambda entry: entry.nbytes)
        self._giant: dict[Hashable, Any] = {}
        self._loading: weakref.WeakValueDictionary[Hashable, threading.Lock] = (
            weakref.WeakValueDictionary()
        )

    def use(
        self, tx: Transaction, key: Hashable, load: Callable[[E | None], tuple[T, E | None]]
    ) -> T:
        """`load` takes the cached entry, and gives a result and the entry to keep, if a new one."""
        if tx.writable:
            # A write may be rolled back, and its version number then given to other changes.
            return load(self._get(key))[0]
        with self._lock:
            loading = self._loading.setdefault(key, threading.Lock())
        with loading:
            result, entry = load(self._get(key))
            if entry is not None:
                self.keep(key, entry)
            return result

    def entries(self) -> list[tuple[Any, Any]]:
        with self._lock:
            return [*self._usual.items(), *self._giant.items()]

    def _get(self, key: Hashable) -> Any:
        with self._lock:
            return self._giant.get(key) or self._usual.get(key)

    def keep(self, key: Hashable, entry: Entry) -> None:
        with self._lock:
            self._giant.pop(key, None)
            self._usual.pop(key, None)
            if entry.nbytes > self._usual.maxsize / 2:
                self._giant = {key: entry}
            else:
                self._usual[key] = entry
