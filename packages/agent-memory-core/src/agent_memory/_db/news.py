"""The events of one write, from their announcement to their listeners."""

import contextvars
from collections.abc import Callable, Sequence
from typing import TypeVar

from .._twins import Workers
from ..engine import Transaction
from .events import Event

T = TypeVar("T")

_announced: contextvars.ContextVar[list[Event] | None] = contextvars.ContextVar(
    "announced", default=None
)
_teller = Workers("events", 1)


class News:
    """With no `listener`, it costs nothing."""

    def __init__(self, listener: Callable[[Sequence[Event]], None] | None) -> None:
        self._listener = listener
        self._events: list[Event] = []
        self.heard = listener is not None

    @staticmethod
    def add(event: Event) -> None:
        """Add to the news of the write that is running here."""
        if (events := _announced.get()) is not None:
            events.append(event)

    def collecting(self, job: Callable[[Transaction], T]) -> Callable[[Transaction], T]:
        def attempt(tx: Transaction) -> T:
            self._events = []  # Those of an earlier attempt were rolled back with it.
            token = _announced.set(self._events)
            try:
                return job(tx)
            finally:
                _announced.reset(token)

        return attempt if self.heard else job

    def tell(self) -> None:
        if self._listener is not None and self._events:
            self._listener(self._events)

    def tell_soon(self) -> None:
        """From the engine's own thread, which a listener that writes would wait for."""
        if self._events:
            try:
                _teller.submit(self.tell)
            except RuntimeError:  # The interpreter is ending, and starts no more work.
                return


UNHEARD = News(None)
