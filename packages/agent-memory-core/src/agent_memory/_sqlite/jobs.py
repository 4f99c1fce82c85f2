"""A caller's function on its way to another thread, and its outcome on the way back."""

import asyncio
import contextlib
import contextvars
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from ..engine import Transaction
from .connection import Connection

T = TypeVar("T")


class Job(Generic[T]):
    """`waiter` is a loop's future to resolve, or a function to call, once the outcome is final."""

    __slots__ = ("_context", "_fn", "_result", "error", "has_run", "waiter")

    _result: T

    def __init__(
        self,
        fn: Callable[[Transaction], T],
        waiter: "asyncio.Future[None] | Callable[[Job[T]], object]",
    ) -> None:
        self._fn = fn
        self._context = contextvars.copy_context()
        self.waiter = waiter
        self.has_run = False
        self.error: BaseException | None = None

    def run(self, connection: Connection) -> None:
        """Call the function. Whatever it raises is kept for its own caller."""
        self.has_run = True
        try:
            self._result, self.error = self._context.run(connection.lend, self._fn), None
        except BaseException as error:
            self.error = error

    def outcome(self) -> T:
        if self.error is not None:
            raise self.error
        return self._result


class Gathering:
    """Hands over the jobs of one tick of a loop together.

    A thread that started on the first would trade the GIL with the loop at every SQLite call.
    """

    def __init__(self, hand_over: Callable[[list[Job[Any]]], None]) -> None:
        self._hand_over = hand_over
        self._jobs: dict[asyncio.AbstractEventLoop, list[Job[Any]]] = {}

    async def outcome(self, fn: Callable[[Transaction], T]) -> T:
        loop = asyncio.get_running_loop()
        done = loop.create_future()
        if loop not in self._jobs:
            self._jobs[loop] = []
            loop.call_soon(self._leave, loop)
        self._jobs[loop].append(job := Job(fn, done))
        await done
        return job.outcome()

    def _leave(self, loop: asyncio.AbstractEventLoop) -> None:
        jobs = self._jobs.pop(loop)
        try:
            self._hand_over(jobs)
        except RuntimeError as error:  # No thread can start, as when the interpreter is ending.
            for job in jobs:
                job.error = error
            announce(jobs)


def announce(jobs: Iterable[Job[Any]]) -> None:
    """Wake the callers of finished jobs, with one wake-up for each event loop."""
    by_loop = defaultdict(list)
    for job in jobs:
        if isinstance(job.waiter, asyncio.Future):
            by_loop[job.waiter.get_loop()].append(job.waiter)
        else:
            job.waiter(job)
    for loop, futures in by_loop.items():
        with contextlib.suppress(RuntimeError):  # The loop has closed: nobody is waiting.
            loop.call_soon_threadsafe(_resolve, futures)


def _resolve(futures: list[asyncio.Future[None]]) -> None:
    for future in futures:
        if not future.done():
            future.set_result(None)
