"""Calling an embedder from any thread or loop, and not waiting for one that hangs."""

import asyncio
import contextvars
import inspect
import threading
import time
import weakref
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from .._concurrency import Background, after_fork
from .._twins import offload, running_loop
from .sources import Method

_MOST_THREADS = 64
_LINGER = 2.0

_WARY_FOR = 3
_WARY_SHARE = 0.1
"""For so many time limits after a call ran out of time, calls get only this share of theirs."""

_MOST_STALE_CONNECTIONS = 128


class EmbedderCalls:
    """Makes one embedder's calls."""

    def __init__(self) -> None:
        self._wary_until = 0.0
        self.after_fork()
        after_fork(self)

    def after_fork(self) -> None:
        self._threads = _Threads()
        self._first_loop: Callable[[], object] | None = None
        self._one_loop = True

    async def call(self, method: Method, texts: list[str], seconds: float | None) -> Any:
        """Raises `TimeoutError` after `seconds`, or sooner if the last call did."""
        wary = time.monotonic() < self._wary_until
        limit = seconds * _WARY_SHARE if seconds and wary else seconds
        try:
            result = await self._call(method, texts, limit)
        except TimeoutError:
            if seconds and not wary:
                self._wary_until = time.monotonic() + _WARY_FOR * seconds
            raise
        self._wary_until = 0
        return result

    async def _call(self, method: Method, texts: list[str], seconds: float | None) -> Any:
        blocking, awaitable = method
        on_first_loop = self._on_first_loop()
        if blocking and not (awaitable and on_first_loop):
            try:
                result = await _wait(self._threads.start(partial(blocking, texts)), seconds)
                if not inspect.iscoroutine(result):
                    return result
                result.close()  # A lambda around an async function.
                awaitable = blocking
            except NotImplementedError:
                if awaitable is None:
                    raise
        assert awaitable is not None
        start = partial(awaitable, texts)
        # An async client works on one loop only. While a single loop calls, it is left to that
        # one, since the application may use the same client there. Then it moves to ours.
        if not (self._one_loop or (on_first_loop and all(method))):
            try:
                return await _wait(_own_loop.start(start), seconds)
            except Exception as error:
                if not (on_first_loop and _is_of_another_loop(error)):
                    raise
        return await asyncio.wait_for(start(), seconds)

    def _on_first_loop(self) -> bool:
        loop = running_loop()
        if self._first_loop is None:
            self._first_loop = weakref.ref(loop) if loop else lambda: None
        is_first = loop is not None and loop is self._first_loop()
        self._one_loop &= is_first
        return is_first


async def _wait(future: Future[Any], seconds: float | None) -> Any:
    try:
        return await offload(
            lambda: future.result(seconds),
            twin=lambda: asyncio.wait_for(asyncio.wrap_future(future), seconds),
        )
    finally:
        future.cancel()


class _Threads:
    """Daemons, apart from the core's workers: a hung call holds up no other work, nor the exit."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._jobs: deque[tuple[Future[Any], Callable[[], Any]]] = deque()
        self._idle: list[Background] = []
        self._count = 0

    def start(self, fn: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        with self._lock:
            while self._jobs and self._jobs[0][0].cancelled():
                self._jobs.popleft()
            self._jobs.append((future, partial(contextvars.copy_context().run, fn)))
            if self._idle:
                self._idle.pop().wake()
            elif self._count < _MOST_THREADS:
                self._count += 1
                worker: Background = Background(
                    "embedder", lambda: self._work(worker), linger=_LINGER
                )
                worker.wake()
        return future

    def _work(self, worker: Background) -> float | None:
        with self._lock:
            if not self._jobs:
                self._idle.append(worker)
                return None
            future, fn = self._jobs.popleft()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(fn())
            except BaseException as error:
                future.set_exception(error)
        return 0


class _Loop:
    """One event loop for the process, which outlives its callers' own."""

    def __init__(self) -> None:
        self.after_fork()
        after_fork(self)

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None

    def start(self, fn: Callable[[], Awaitable[Any]]) -> Future[Any]:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                Background("embedder-loop", self._loop.run_forever).wake()
        return asyncio.run_coroutine_threadsafe(_past_stale_connections(fn), self._loop)


_own_loop = _Loop()


async def _past_stale_connections(fn: Callable[[], Awaitable[Any]]) -> Any:
    """Each connection that a client keeps from another loop fails one call, and is dropped."""
    for _ in range(_MOST_STALE_CONNECTIONS):
        try:
            return await fn()
        except Exception as error:
            if not _is_of_another_loop(error):
                raise
    return await fn()


def _is_of_another_loop(error: BaseException | None) -> bool:
    """asyncio has no type for this, and clients wrap it in errors of their own."""
    while error is not None:
        if isinstance(error, RuntimeError) and any(s in str(error) for s in ("loop", "a task")):
            return True
        error = error.__cause__
    return False
