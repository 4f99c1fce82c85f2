"""Single steps that the tasks of an event loop ask for in one tick, run as one batch.

The core already gives such callers one commit. As one batch they also share their statements
and their call to the embedder.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast

from langgraph.store.base import Result

from agent_memory import Index

from ..items.table import Address
from .plan import Put, Step, prepare

_LARGEST = 512

_Waiting = list[tuple[Step, asyncio.Future[Result]]]
_Place = tuple[asyncio.AbstractEventLoop | None, Address]


class Convoys:
    def __init__(
        self, index: Index, run: Callable[[Sequence[Step]], Awaitable[list[Result]]]
    ) -> None:
        self._index = index
        self._run = run
        self._forming: dict[tuple[asyncio.AbstractEventLoop, type], _Waiting] = {}
        self._tasks: set[asyncio.Task[Any]] = set()  # A loop holds its tasks only weakly.
        self._carriers: dict[_Place, dict[asyncio.Future[Result], asyncio.Task[Any]]] = {}

    def join(self, step: Step) -> asyncio.Future[Result]:
        loop = asyncio.get_running_loop()
        kind = loop, type(step)
        waiting = self._forming.get(kind)
        if waiting is None:
            waiting = self._forming[kind] = []
            loop.call_soon(self._leave, kind)
        waiting.append((step, result := loop.create_future()))
        return result

    async def outlast_cancelled(self, addresses: Iterable[Address]) -> None:
        """Wait for puts to these items that were cancelled too late to leave their batch."""
        if self._carriers:
            loop = asyncio._get_running_loop()
            if tasks := {
                task
                for address in addresses
                for put, task in self._carriers.get((loop, address), {}).items()
                if put.cancelled()
            }:
                await asyncio.wait(tasks)

    @contextmanager
    def _carrying(self, waiting: _Waiting) -> Iterator[None]:
        loop, task = asyncio.get_running_loop(), cast(asyncio.Task[Any], asyncio.current_task())
        puts = [((loop, (s.path, s.key)), future) for s, future in waiting if isinstance(s, Put)]
        for place, put in puts:
            self._carriers.setdefault(place, {})[put] = task
        try:
            yield
        finally:
            for place, put in puts:
                del self._carriers[place][put]
                if not self._carriers[place]:
                    del self._carriers[place]

    def _leave(self, kind: tuple[asyncio.AbstractEventLoop, type]) -> None:
        waiting = self._forming.pop(kind)
        for start in range(0, len(waiting), _LARGEST):
            self._start(waiting[start : start + _LARGEST])

    def _start(self, waiting: _Waiting) -> None:
        task = asyncio.create_task(self._deliver(waiting))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _deliver(self, waiting: _Waiting) -> None:
        try:
            await prepare(self._index, [step for step, _ in waiting])
            # A put that was cancelled meanwhile must not land on top of its caller's next one.
            waiting = [(step, future) for step, future in waiting if not future.done()]
            with self._carrying(waiting):
                results = await self._run([step for step, _ in waiting])
        except Exception as error:
            if len(waiting) > 1:
                # Nothing was written. Alone, only the caller at fault fails.
                for one in waiting:
                    self._start([one])
            elif waiting and not waiting[0][1].done():
                waiting[0][1].set_exception(error)
        except BaseException:
            for _, future in waiting:
                future.cancel()
            raise
        else:
            for (_, future), result in zip(waiting, results, strict=True):
                if not future.done():
                    future.set_result(result)
