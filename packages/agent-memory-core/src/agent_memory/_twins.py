"""Sync and async twins from one body.

A method is written once, as a coroutine that awaits only other twins and `offload`. On an event
loop those suspend. With no loop they do their work on the spot, so `blocking` can run the same
coroutine to its end in one step.
"""

import asyncio
import contextvars
import functools
import inspect
from asyncio import _get_running_loop  # Despite its name, it is in asyncio.__all__.
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from types import FunctionType
from typing import Any, ParamSpec, TypeVar

from ._concurrency import after_fork

P = ParamSpec("P")
T = TypeVar("T")

running_loop = _get_running_loop
"""This thread's loop or `None`. Unlike `get_running_loop`, it raises nothing on the sync path."""


class Workers:
    """A pool of threads that still works in a forked child."""

    def __init__(self, name: str, size: int = 64) -> None:
        self._new_pool = functools.partial(ThreadPoolExecutor, size, f"agent-memory-{name}")
        self.after_fork()
        after_fork(self)

    def after_fork(self) -> None:
        self._pool = self._new_pool()

    def submit(self, fn: Callable[[], T]) -> Future[T]:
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


def on_own_loop(coroutine: Coroutine[Any, Any, T]) -> T:
    """`asyncio.run`, but a loop that this thread has set for itself stays set."""
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(coroutine)


def _finish(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as finished:
        result: T = finished.value
        return result
    coroutine.close()
    raise TypeError(f"{coroutine!r} may await only other twins and offload().")


def blocking(
    method: Callable[P, Coroutine[Any, Any, T]], *, before_worker: Callable[..., None] | None = None
) -> Callable[P, T]:
    """The sync twin of a coroutine function, with the same signature: `get = blocking(aget)`.

    In a subclass that overrides `aget` and leaves `get` alone, `get` runs the override.

    On a loop's thread the call moves to a worker. `before_worker` first gets its arguments.
    """
    async_name, name = method.__name__, method.__name__.removeprefix("a")

    def twin(*args: P.args, **kwargs: P.kwargs) -> T:
        on_loop = running_loop() is not None
        if on_loop and before_worker:
            before_worker(*args, **kwargs)
        kind = type(args[0]) if args else None
        override = getattr(kind, async_name, method)
        if override is not method and getattr(kind, name, None) is twin:
            call = (id(args[0]), name)
            if call not in _overriding.get():
                return off_loop(lambda: _run_override(call, lambda: override(*args, **kwargs)))
        try:
            if on_loop:
                return off_loop(lambda: _finish(method(*args, **kwargs)))
            return _finish(method(*args, **kwargs))
        except TypeError as error:
            # For wrong arguments, Python names the method that the caller never called.
            if str(error).startswith(f"{method.__qualname__}()"):
                error.args = (str(error).replace(method.__qualname__, twin.__qualname__, 1),)
            raise

    functools.update_wrapper(twin, method)
    twin.__name__ = name
    twin.__qualname__ = method.__qualname__.removesuffix(async_name) + name
    # FastAPI and others follow `__wrapped__`, both to see whether a function is async and to find
    # the names in its annotations. So it leads to a plain function of the method's module.
    home = getattr(inspect.unwrap(method), "__globals__", {})
    vars(twin).update(
        __wrapped__=FunctionType(_finish.__code__, home), __signature__=inspect.signature(method)
    )
    return twin


_overriding: contextvars.ContextVar[tuple[tuple[int, str], ...]] = contextvars.ContextVar(
    "overriding", default=()
)


def _run_override(call: tuple[int, str], start: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """On a loop of its own, since it may await anything, even its sync twin in a thread."""
    token = _overriding.set((*_overriding.get(), call))
    try:
        return on_own_loop(start())
    finally:
        _overriding.reset(token)
