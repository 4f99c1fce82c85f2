"""One query for hooks that may search any index, with whichever embedder that index has.

No embedder may be called inside a transaction, and most are never needed. So a hook that turns
to an index with another embedder is stopped, and run again once the query has that vector.
"""

from __future__ import annotations

import contextvars
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from ..engine import Transaction
from .text import Text, prepare

if TYPE_CHECKING:
    from .embedder import Embedder
    from .reindex import Transactions

T = TypeVar("T")

_asked: contextvars.ContextVar[list[Embedder | None] | None] = contextvars.ContextVar(
    "asked", default=None
)


class _NotAsked(BaseException):
    """Not an `Exception`, so that it passes the hook's own handlers."""

    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder


class Query:
    """`text` was prepared by `embedder`."""

    def __init__(self, text: Text, embedder: Embedder | None) -> None:
        self._text, self._asked = text, [embedder]

    async def aread(self, db: Transactions, fn: Callable[[Transaction, Text], T]) -> T:
        """Call `fn(tx, text)` in a read."""

        def attempt(tx: Transaction) -> T | _NotAsked:
            token = _asked.set(self._asked if self._text else None)
            try:
                return fn(tx, self._text)
            except _NotAsked as stopped:
                return stopped
            finally:
                _asked.reset(token)

        while isinstance(result := await db.aread(attempt), _NotAsked):
            (other,) = await prepare(result.embedder, [self._text.text], query=True)
            self._text = replace(self._text, others=(*self._text.others, other))
            self._asked.append(result.embedder)
        return result


def require(embedder: Embedder | None) -> None:
    """Called as an index with this embedder is about to be searched."""
    if embedder and (asked := _asked.get()) is not None and embedder not in asked:
        raise _NotAsked(embedder)
