"""`get_tuple`, for all the calls that wait together. With a warm cache it is one round trip."""

from typing import NamedTuple

from langgraph.checkpoint.base import CheckpointTuple

from agent_memory import Transaction

from .errors import NotYourThread, ThreadDamaged
from .inputs import Address
from .langgraph_private import INTERRUPT, has_nodes_due
from .operations import Operations
from .runs import Run
from .tables import checkpoints, threads
from .tables.checkpoints import CheckpointRow, WriteRow
from .tables.threads import ThreadRow


class Get(NamedTuple):
    at: Address
    begins_run: bool


class Got(NamedTuple):
    checkpoint: CheckpointTuple | None
    run: Run | None
    thread: ThreadRow | None
    rows: tuple[CheckpointRow | None, list[WriteRow]]

    @property
    def holder(self) -> str:
        return self.thread.holder if self.thread else ""

    @property
    def is_held(self) -> bool:
        return bool(self.thread and self.thread.held_until)

    @property
    def has_work(self) -> bool:
        """Whether a run with no new input would run a node."""
        if self.checkpoint is None:
            return False
        asks = any(write.channel == INTERRUPT for write in self.rows[1])
        return asks or has_nodes_due(self.checkpoint.checkpoint)


def read(operations: Operations, tx: Transaction, calls: list[Get]) -> list[Got | Exception]:
    listed = threads.request(tx, {at.thread_id for at, _ in calls})
    found = checkpoints.find_with_writes(tx, [at[:3] for at, _ in calls])
    rows = listed()
    opened = {thread_id: operations.open(tx, row) for thread_id, row in rows.items()}
    if len(calls) > 1:
        for (at, _), (row, writes) in zip(calls, found, strict=True):
            if row and at.thread_id in opened:
                opened[at.thread_id].request([row[3:5], *(write[6:] for write in writes)])

    runs = [_run(at, rows.get(at.thread_id)) if begins else None for at, begins in calls]
    rowless = [run for run in runs if run and run.created_at is None]
    times = operations.db.threads_erased_at(tx, [(run.thread_id, run.owner) for run in rowless])
    for run, erased_at in zip(rowless, times, strict=True):
        run.erased_at = erased_at

    results: list[Got | Exception] = []
    for (at, _), (row, writes), begun in zip(calls, found, runs, strict=True):
        try:
            if thread := opened.get(at.thread_id):
                operations.check_owner(thread.row, at.user_id)
            elif not at.ns:
                operations.cache.forget(at.thread_id)
            loaded = operations.loaded(thread, at, row, writes) if thread and row else None
            results.append(Got(loaded, begun, rows.get(at.thread_id), (row, writes)))
        except (NotYourThread, ThreadDamaged) as error:
            results.append(error)
    return results


def _run(at: Address, row: ThreadRow | None) -> Run:
    """A row vouches for the run only if erasing the run's thread would delete it."""
    owner = (row and row.user_id) or at.user_id
    vouches = row and row.is_stored and row.user_id == owner
    return Run(at.thread_id, owner, created_at=row.created_at if row and vouches else None)
