"""`get_tuple`, for all the calls that wait together. Most take one statement."""

from dataclasses import dataclass
from typing import NamedTuple

from langgraph.checkpoint.base import CheckpointTuple

from agent_memory import Transaction

from .compact.codec import OpenThread
from .errors import NotYourThread, ThreadDamaged
from .inputs import Address
from .langgraph_private import INTERRUPT, has_nodes_due
from .operations import Operations
from .runs import Run
from .tables import checkpoints, heads
from .tables.checkpoints import CheckpointRow, Key, WriteRow
from .tables.threads import ThreadRow


class Get(NamedTuple):
    at: Address
    begins_run: bool


@dataclass(slots=True)
class Got:
    run: Run | None
    thread: ThreadRow | None
    rows: tuple[CheckpointRow | None, list[WriteRow]]
    checkpoint: CheckpointTuple | None = None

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
    found = heads.find(tx, [at[:3] for at, _ in calls])
    opened: dict[str, OpenThread] = {}
    runs, rowless, written = [], [], set()
    for (at, begins), (thread, row, has_writes) in zip(calls, found, strict=True):
        if thread and at.thread_id not in opened:
            opened[at.thread_id] = operations.open(tx, thread)
        if row and has_writes:
            written.add(Key(at.thread_id, *row[:2]))
        runs.append(run := _run(at, thread) if begins else None)
        if run and run.created_at is None:
            rowless.append(run)
    writes = checkpoints.writes_at(tx, written) if written else {}

    gots = []
    for (at, _), (thread, row, has_writes), run in zip(calls, found, runs, strict=True):
        its_writes = writes[Key(at.thread_id, *row[:2])] if row and has_writes else []
        gots.append(Got(run, thread, (row, its_writes)))
        if thread and row and len(calls) > 1:
            opened[at.thread_id].request([row[3:5], *(write[6:] for write in its_writes)])
    if rowless:
        times = operations.db.threads_erased_at(tx, [(run.thread_id, run.owner) for run in rowless])
        for run, erased_at in zip(rowless, times, strict=True):
            run.erased_at = erased_at

    results: list[Got | Exception] = []
    for (at, _), got in zip(calls, gots, strict=True):
        try:
            results.append(_load(operations, opened.get(at.thread_id), at, got))
        except (NotYourThread, ThreadDamaged) as error:
            results.append(error)
    return results


def _load(operations: Operations, thread: OpenThread | None, at: Address, got: Got) -> Got:
    row, writes = got.rows
    if thread:
        operations.check_owner(thread.row, at.user_id)
        got.checkpoint = operations.loaded(thread, at, row, writes) if row else None
    elif not at.ns:
        operations.cache.forget(at.thread_id)
    return got


def _run(at: Address, row: ThreadRow | None) -> Run:
    """A row vouches for the run only if erasing the run's thread would delete it."""
    owner = (row and row.user_id) or at.user_id
    vouches = row and row.is_stored and row.user_id == owner
    return Run(at.thread_id, owner, created_at=row.created_at if row and vouches else None)
