"""One run at a time on a thread, with no help from the application.

The thread's row names its last `holder`. A run may write only while that is the run itself, or the
one that it found when it read the thread. So no run can build on a state that is out of date.

While a run goes on, the row also holds its lease, for which later runs wait. The run's first write
takes the lease and its last checkpoint ends it, so an ordinary run makes no extra commit. A run
that finds work left to do, such as a tool that waits for approval, takes the lease before it goes
on, because LangGraph starts that work without waiting for any write.
"""

import contextlib
import math
from collections.abc import Awaitable, Callable, Collection
from functools import partial

from agent_memory import AgentMemoryError, Database, Transaction, blocking

from . import errors, leases, lines
from .gets import Got
from .graph_call import GraphCall
from .langgraph_private import CONTROL_WRITES, INTERRUPT
from .leases import Lease, Renewals
from .tables import threads
from .tables.threads import ThreadRow

_AHEAD_IN_LINE = Lease("", math.inf)


class Claim:
    """The right of one run, or of one `update_state`, to write its thread."""

    def __init__(
        self, db: Database, renewals: Renewals, call: GraphCall, thread_id: str, timeout: float
    ) -> None:
        self._db, self._renewals, self.call, self._timeout = db, renewals, call, timeout
        self._thread_id, self.holder = thread_id, leases.new_holder()
        self._follows = ""
        """The holder that it found in the thread's row."""
        self.is_running = False
        """Only a run whose end we hear of may keep a lease."""
        self._may_hold = False
        self._has_written = False
        self._last_sent = ""
        self._has_stopped = False
        """It has sent its last checkpoint or an interrupt, and the next run may have begun."""
        self.key = db.location, thread_id
        self.is_starting = True

    async def begin(self, read: Callable[[], Awaitable[Got]]) -> Got:
        """Wait until the thread is free, and read it."""
        ahead = lines.join(self.key, self)
        if self.call.is_a_run:
            self.is_running = True
            self._renewals.begin(self.holder, self._thread_id)
            self.call.at_end(self)
        try:
            is_first = not any(other.is_starting for other in ahead)
            got = await read()
            if is_first and not got.is_held and not (self.is_running and got.has_work):
                self._follows = got.holder
                return got
            return await self._wait(ahead, got, read)
        finally:
            if not self.is_running:
                lines.leave(self.key, self)

    async def _wait(
        self, ahead: Collection["Claim"], before: Got, read: Callable[[], Awaitable[Got]]
    ) -> Got:
        own = [other for other in ahead if other.call.caller is self.call.caller]

        async def attempt(lapsed: Lease | None) -> Lease | None:
            left = {other.holder for other in own if other.is_left_for(self)}
            if not left and any(other.is_starting for other in ahead):
                return _AHEAD_IN_LINE
            return await self._db.awrite(partial(self._take, lapsed, left), subject=self._thread_id)

        if not await leases.wait_for(attempt, self._timeout):
            raise errors.busy(self._thread_id, self._timeout)
        self._has_written = self._may_hold
        self.is_starting = not self._has_written
        got = await read()
        # An answer is for the question that was open when it came, and never for the next one.
        came_second = not own and self._follows != before.holder
        has_moved_on = self.call.names_a_checkpoint or got.rows != before.rows
        if self.call.resumes and came_second and has_moved_on and got.has_work:
            raise errors.answered(self._thread_id)
        return got

    def is_left_for(self, later: "Claim") -> bool:
        """Whether this is a stream that its caller stopped reading, so that waiting cannot help.

        A pool may give one thread to two requests, so an approval does not pass another.
        """
        both_resume = self.call.resumes and later.call.resumes
        return self.call.is_at_rest() and (self._has_stopped or not both_resume)

    def _take(self, lapsed: Lease | None, left: Collection[str], tx: Transaction) -> Lease | None:
        if (row := threads.find(tx, self._thread_id)) is None:
            return None
        if (other := Lease(row.holder, row.held_until)).stands(lapsed) and row.holder not in left:
            return other
        row = row if row.is_stored else threads.adopt(tx, row)
        self._follows = row.holder
        threads.save(tx, [(row, self._leased(row, keep=True))], None)
        return None

    def after_write(self, row: ThreadRow, *, advances: bool, is_last: bool) -> ThreadRow:
        """The thread's row after one of this run's writes. Raises if another has come between.

        `advances` is true for a checkpoint of the outermost graph.
        """
        if row.holder.startswith(self.holder):
            if not (advances or row.held_until):
                return row  # It was overtaken by the run's last checkpoint.
        elif row.holder not in ("", self._follows):
            if self._has_stopped and not advances:
                return row
            raise errors.overtaken(self._thread_id)
        return self._leased(row, keep=not is_last)

    def _leased(self, row: ThreadRow, *, keep: bool) -> ThreadRow:
        if keep and self.is_running:
            self._may_hold = True
            until = leases.expiry()
            is_same = row.holder == self.holder and row.held_until == until
            return row if is_same else row._replace(holder=self.holder, held_until=until)
        return row._replace(holder=self._released(), held_until=0)

    def _released(self) -> str:
        """A holder that is still ours, and that no run can have read before."""
        return f"{self.holder}{threads.new_revision():x}"

    def sending_checkpoint(self, checkpoint_id: str, *, is_last: bool) -> None:
        self._last_sent = checkpoint_id
        self._has_stopped |= is_last and self._has_written

    def sending_writes(self, checkpoint_id: str, channels: Collection[str]) -> bool:
        """Returns whether a checkpoint is about to follow them, without waiting for them."""
        self._has_stopped |= INTERRUPT in channels and self._has_written
        is_next = self._last_sent <= checkpoint_id
        return is_next and CONTROL_WRITES.isdisjoint(channels) and self.call.goes_on_past(channels)

    def wrote(self, *, is_last: bool) -> None:
        self._has_written, self.is_starting = True, False
        if is_last:
            self._may_hold = False

    async def aend(self) -> None:
        """After an interrupt, the lease ends before the run returns."""
        self.is_running = False
        try:
            if self._may_hold:
                with contextlib.suppress(AgentMemoryError):  # Then it is tried once more, later.
                    await self._db.awrite(self._release, subject=self._thread_id)
                    self._may_hold = False
        finally:
            self.abandon()

    end = blocking(aend)

    def abandon(self) -> None:
        self.is_running = False
        self._renewals.end(self.holder)
        lines.leave(self.key, self)
        if self._may_hold:
            with contextlib.suppress(AgentMemoryError, RuntimeError):  # Then the lease runs out.
                self._db.defer(self._release)

    def _release(self, tx: Transaction) -> None:
        threads.release(tx, self._thread_id, self.holder, self._released())
