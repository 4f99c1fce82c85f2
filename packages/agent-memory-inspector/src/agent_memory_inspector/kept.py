"""Results that read the whole database, kept for a while if they were slow."""

import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

T = TypeVar("T")

_QUICK_SECONDS = 0.01
_LONGEST_SECONDS = 300
_TIMES_ITS_COST = 100


class Kept:
    """The longer a result took, the longer it is kept. So a small database is always read anew."""

    def __init__(self) -> None:
        self._results: dict[str, tuple[float, Any]] = {}

    async def get(self, name: str, read: Callable[[], Awaitable[T]]) -> T:
        results, began = self._results, time.monotonic()
        if name not in results or results[name][0] <= began:
            value = await read()
            now = time.monotonic()
            lifetime = min((now - began - _QUICK_SECONDS) * _TIMES_ITS_COST, _LONGEST_SECONDS)
            results[name] = now + lifetime, value
        result: T = results[name][1]
        return result

    def clear(self) -> None:
        """A read that is under way still has the old dict, so its result is dropped too."""
        self._results = {}
