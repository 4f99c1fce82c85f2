"""Sync and async twins from one body.

A method is written once, as a coroutine that awaits only other twins and `offload`. On an event
loop those suspend. With no loop they do their work on the spot, so `blocking` can run the same
coroutine to its end in one step.
"""

import asyncio
import contextvars
import functools
import os
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

running_loop = asyncio._get_running_loop
"""This thread's loop or `None`. Unlike `get_running_loop`, it raises nothing on the sync path."""


class Workers:
    """A pool of threads that still works in a forked child."""

    def __init__(self, name: str, size: int = 64) -> None:
        self._new_pool = functools.partial(ThreadPoolExecutor, size, f"agent-memory-{name}")
        self._pid, self._pool = os.getpid(), self._new_pool()

    def submit(self, fn: Callable[[], T]) -> Future[T]:
        if self._pid != os.getpid():
            self._pid, self._pool = os.getpid(), self._new_pool()
        return self._pool.submit(contextvars.copy_context().run, fn)


_workers = Workers("worker")


def off_loop(fn: Callable[[], T]) -> T:
    """Call `fn` here, or in a worker if this thread runs a loop, which may wait but not work."""
    return fn() if running_loop() is None else _workers.submit(fn).result()


async def offload(fn: Callable[[], T], *, twin: Callable[[], Awaitable[T]] | None = None) -> T:
    """Do blocking work inside a twin: on the spot with no loop, else by `twin` or in a worker."""
    if running_loop() is None:
        return fn()
    if twin is not None:
        return await twin()
    return await asyncio.wrap_future(_workers.submit(fn))


def _finish(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as finished:
        result: T = finished.value
        return result
    coroutine.close()
    raise TypeError(f"{coroutine!r} may await only other twins and offload().")


def blocking(method: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """The sync twin of a coroutine function, with the same signature: `get = blocking(aget)`."""

    @functools.wraps(method)
    def twin(*args: P.args, **kwargs: P.kwargs) -> T:
        if running_loop() is not None:
            return off_loop(lambda: _finish(method(*args, **kwargs)))
        return _finish(method(*args, **kwargs))

    twin.__name__ = method.__name__.removeprefix("a")
    twin.__qualname__ = method.__qualname__.removesuffix(method.__name__) + twin.__name__
    return twin
