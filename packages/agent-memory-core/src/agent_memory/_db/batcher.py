"""Calls that wait together, run as one batch that shares its statements."""

import asyncio
import contextvars
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Generic, TypeVar

from .._concurrency import after_fork
from .._errors import StorageError
from .._stragglers import Caller
from .._twins import blocking, running_loop
from ..engine import Conflict, Transaction

Item = TypeVar("Item")
Result = TypeVar("Result")

BatchFunction = Callable[[Transaction, list[Item]], Sequence[Result | Exception]]

_LARGEST = 256
_SIDE_BY_SIDE = 2
"""Batches on their way at once. Calls that come meanwhile wait, and so make the next one."""

_MOST_LINGERING = 2
"""On threads, with the same subjects. More would keep a pool's threads from other work."""

_PATIENCE = 0.05
"""Seconds after which a batch counts as stuck, and no longer keeps the next one back."""


@dataclass(slots=True, eq=False)
class Call:
    item: Any
    subjects: Collection[str]
    waiter: asyncio.Future[Any] | None = None
    context: contextvars.Context | None = None
    lingering: "threading.Lock | None" = None
    """Released once another thread has tried to write it."""
    company: int = _LARGEST
    """The size of the largest batch that it may join, which shrinks when one fails."""


_item_of = attrgetter("item")


class Batch:
    """Some calls, and what the last attempt at them gave."""

    def __init__(self, calls: list[Call]) -> None:
        self.calls = calls
        self.subjects: set[str] = set()
        self.callers: list[Caller] = []
        """Those that can be cancelled."""
        for call in calls:
            self.subjects.update(call.subjects)
            if call.waiter is not None:
                self.callers.append((call.subjects, call.waiter))
        self.first_try = calls[0].company == _LARGEST
        self.outcomes: list[tuple[Call, Any]] = []
        self.preparing = False
        self._unfinished = False

    def wanted(self) -> list[Call]:
        return [call for call in self.calls if call.waiter is None or not call.waiter.done()]

    def attempt(self, fn: BatchFunction[Any, Any], tx: Transaction) -> None:
        # A write that was cancelled meanwhile must not land on top of its caller's next one.
        calls = self.wanted() if self.callers else self.calls
        self._unfinished = True
        results = fn(tx, list(map(_item_of, calls))) if calls else []
        self.outcomes = list(zip(calls, results, strict=True))
        self._unfinished = False

    def may_repeat(self, error: Exception) -> bool:
        """Whether nothing was written, and the error may be that of a single call."""
        return self.preparing or self._unfinished or not isinstance(error, StorageError)


class Batcher(Generic[Item, Result]):
    """One kind of read or write, made by `db.batched_read` or `db.batched_write`."""

    def __init__(
        self,
        check: Callable[[], None],
        run: Callable[[Batch], None],
        arun: Callable[[Batch], Awaitable[None]],
        prepare: Callable[[list[Item]], Awaitable[object]] | None = None,
    ) -> None:
        self._check, self._run, self._arun, self._prepare = check, run, arun, prepare
        self._queues: dict[asyncio.AbstractEventLoop, _Queue] = {}
        self.after_fork()
        after_fork(self)

    def after_fork(self) -> None:
        self._lines: dict[frozenset[str], _Line] = {}
        self._joining = threading.Lock()

    async def acall(
        self, item: Item, subjects: Collection[str] = (), *, linger: float = 0
    ) -> Result:
        """The result for `item`, after the commit. `subjects` name what a write changes.

        Calls of one loop that share a subject take effect in the order in which they were made.
        A write waits up to `linger` seconds to share the commit of the next with the same subjects.
        """
        self._check()
        result: Result
        if (loop := running_loop()) is not None:
            if (queue := self._queues.get(loop)) is None:
                queue = self._queues[loop] = _Queue(self._carry, lambda: self._queues.pop(loop))
            waiter = loop.create_future()
            queue.add(Call(item, subjects, waiter, contextvars.copy_context()), linger)
            try:
                result = await waiter
            except asyncio.CancelledError:
                queue.stop_needless_preparation()
                raise
        elif self._prepare:  # It may be slow, and nothing makes those of two threads take turns.
            await self._prepare([item])
            result = self._alone(Call(item, subjects))
        elif subjects:
            result = self._in_line(Call(item, subjects), linger)
        else:
            result = self._alone(Call(item, subjects))
        if isinstance(result, Exception):
            raise result
        return result

    call = blocking(acall)

    def _alone(self, call: Call) -> Any:
        self._run(batch := Batch([call]))
        return batch.outcomes[0][1]

    def _in_line(self, call: Call, linger: float) -> Any:
        """Threads that write the same subjects would wait for each other, so one writes for all."""
        key = frozenset(call.subjects)
        with self._joining:
            line = self._lines.get(key) or self._lines.setdefault(key, _Line())
            line.members += 1
        try:
            if linger and len(line.waiting) < _MOST_LINGERING:
                call.lingering = threading.Lock()
                call.lingering.acquire()
            line.waiting[call] = None
            if call.lingering and call.lingering.acquire(timeout=linger) and call in line.outcomes:
                return line.outcomes.pop(call)
            with line.turn:
                if call in line.waiting and len(calls := line.take()) > 1:
                    self._share(Batch(calls), line.outcomes)
                return line.outcomes.pop(call) if call in line.outcomes else self._alone(call)
        finally:
            line.waiting.pop(call, None)
            with self._joining:
                line.members -= 1
                if not line.members:
                    self._lines.pop(key, None)

    def _share(self, batch: Batch, outcomes: dict[Call, Any]) -> None:
        """Give each call its outcome, or leave all of them to try alone."""
        try:
            contextvars.Context().run(self._run, batch)
        except Exception as error:
            if not batch.may_repeat(error):
                outcomes.update(dict.fromkeys(batch.calls, error))
        except BaseException:
            unknown = StorageError("This write was interrupted, and may have been committed.")
            outcomes.update(dict.fromkeys(batch.calls, unknown))
            raise
        else:
            outcomes.update(batch.outcomes)
        finally:
            for call in batch.calls:
                if call.lingering:
                    call.lingering.release()

    async def _carry(self, batch: Batch) -> None:
        if self._prepare and (items := list(map(_item_of, batch.wanted()))):
            batch.preparing = True
            await self._prepare(items)
            batch.preparing = False
        self._check()  # The database may have been closed while the batch waited.
        await self._arun(batch)


class _Line:
    """The calls of threads that have the same subjects. It lasts as long as there are any."""

    def __init__(self) -> None:
        self.turn = threading.RLock()  # A listener of one write may make another.
        self.members = 0
        self.waiting: dict[Call, None] = {}
        self.outcomes: dict[Call, Any] = {}

    def take(self) -> list[Call]:
        calls = list(self.waiting)
        for call in calls:
            self.waiting.pop(call, None)
        return calls


class _Queue:
    """The calls of one loop. It lasts as long as there are any."""

    def __init__(
        self, carry: Callable[[Batch], Awaitable[None]], drained: Callable[[], object]
    ) -> None:
        self._carry, self._drained = carry, drained
        self._loop = asyncio.get_running_loop()
        self._waiting: deque[Call] = deque()
        self._lingering: dict[frozenset[str], tuple[list[Call], asyncio.TimerHandle]] = {}
        self._busy: set[str] = set()
        self._tasks: dict[Batch, asyncio.Task[None]] = {}  # A loop holds its tasks only weakly.
        self._recent: dict[Batch, asyncio.TimerHandle] = {}
        self._due = False

    def add(self, call: Call, linger: float) -> None:
        if self._lingering and (key := frozenset(call.subjects)) in self._lingering:
            self._lingering[key][0].append(call)
            if not linger:
                self._stop_lingering(key)
        elif linger and (key := frozenset(call.subjects)):
            self._lingering[key] = [call], self._loop.call_later(linger, self._stop_lingering, key)
        else:
            self._waiting.append(call)
            if not self._due:
                self._wake()

    def _stop_lingering(self, key: frozenset[str]) -> None:
        calls, timer = self._lingering.pop(key)
        timer.cancel()
        self._waiting += calls
        self._wake()

    def stop_needless_preparation(self) -> None:
        for batch, task in self._tasks.items():
            if batch.preparing and not batch.wanted():
                task.cancel()

    def _wake(self) -> None:
        if not self._due:
            self._due = True
            self._loop.call_soon(self._dispatch)

    def _dispatch(self) -> None:
        self._due = False
        while len(self._recent) < _SIDE_BY_SIDE and (calls := self._take()):
            batch = Batch(calls)
            self._busy |= batch.subjects
            self._recent[batch] = self._loop.call_later(_PATIENCE, self._make_way, batch)
            # A shared batch must not pass for the work of any one of its callers.
            context = calls[0].context if len(calls) == 1 else contextvars.Context()
            self._tasks[batch] = self._loop.create_task(self._deliver(batch), context=context)
        if not (self._tasks or self._lingering):
            self._drained()

    def _take(self) -> list[Call]:
        """The next batch. No call passes an earlier one with which it shares a subject."""
        taken: list[Call] = []
        passed: list[Call] = []
        held, room = set(self._busy), _LARGEST
        while self._waiting and len(taken) < room:
            call = self._waiting.popleft()
            if call.waiter is not None and call.waiter.done():
                continue
            if held.isdisjoint(call.subjects) and (not taken or call.company == room):
                taken.append(call)
                room = call.company
            else:
                passed.append(call)
                held.update(call.subjects)
        self._waiting.extendleft(reversed(passed))
        return taken

    def _make_way(self, batch: Batch) -> None:
        if timer := self._recent.pop(batch, None):
            timer.cancel()
        self._wake()

    async def _deliver(self, batch: Batch) -> None:
        calls = batch.calls
        try:
            await self._carry(batch)
        except Exception as error:
            if len(calls) > 1 and batch.may_repeat(error):
                # Smaller and smaller, until only the caller at fault fails, or waits.
                for call in calls:
                    call.company = 1 if isinstance(error, Conflict) else len(calls) // 2
                self._waiting.extendleft(reversed(calls))
            else:
                _answer([(call, error) for call in calls])
        except BaseException:
            for call in calls:
                if call.waiter is not None:
                    call.waiter.cancel()
            raise
        else:
            _answer(batch.outcomes)
        finally:
            self._busy -= batch.subjects
            del self._tasks[batch]
            self._make_way(batch)


def _answer(outcomes: list[tuple[Call, Any]]) -> None:
    for call, outcome in outcomes:
        if call.waiter is not None and not call.waiter.done():
            call.waiter.set_result(outcome)
