"""`put` and `put_writes`, for all the calls that wait together: one statement for each table.

A write is worked out from its thread's row. The fast way takes that row from the cache, and has the
database check it with the commit. If it has changed, or anything else goes wrong, the same work is
done again from the rows that the database has.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from langgraph.checkpoint.base import WRITES_IDX_MAP, Checkpoint

from agent_memory import Transaction
from agent_memory.engine import Conflict, Cursor

from .channels import deltas, transcripts
from .claims import Claim
from .compact import codec
from .compact.codec import Draft, OpenThread
from .errors import erased
from .inputs import Address
from .langgraph_private import CONTROL_WRITES, has_nodes_due
from .operations import Operations
from .runs import Run
from .tables import checkpoints, metadata, threads
from .tables.checkpoints import CheckpointRow, Key, WriteRow
from .tables.threads import ThreadRow


class NewCheckpoint:
    """A put, serialized. `found` is its metadata, of which `configured` may be secrets."""

    def __init__(
        self,
        operations: Operations,
        at: Address,
        checkpoint: Checkpoint,
        found: dict[str, Any],
        configured: Collection[str],
        versioned: Iterable[str],
    ) -> None:
        drafter, known = operations.drafter, operations.cache.peek(at.thread_id)
        values = checkpoint["channel_values"]
        self.id, self.run_id = checkpoint["id"], found.get("run_id")
        self.versioned = frozenset(versioned)
        self.has_nodes_due = has_nodes_due(checkpoint)
        self.metadata = metadata.dump(found, configured)
        self.appends = transcripts.prepare(drafter, values)
        if self.appends:
            pointers = {
                name: transcripts.pointer(each.write) for name, each in self.appends.items()
            }
            checkpoint = {**checkpoint, "channel_values": values | pointers}
        self.drafts = [drafter.checkpoint(checkpoint, known.recent if known else ())]
        self.deltas: list[str] = []
        """The channels whose value rests on the parent's writes."""
        if (declared := deltas.declared(found)) and at.checkpoint_id not in (None, self.id):
            versions = checkpoint.get("channel_versions", ())
            self.deltas = [name for name in declared if name in versions and name not in values]


class NewWrites:
    """A task's writes, serialized."""

    def __init__(
        self,
        operations: Operations,
        task_path: str,
        task_id: str,
        writes: Iterable[tuple[str, Any]],
    ) -> None:
        self.task = task_path, task_id
        self.channels: list[str] = []
        self.drafts: list[Draft] = []
        for channel, value in writes:
            self.channels.append(channel)
            self.drafts.append(operations.drafter.value(value))


@dataclass(slots=True)
class Put:
    at: Address
    run: Run | None
    new: NewCheckpoint | NewWrites
    claim: Claim | None
    is_last: bool
    """Whether this is a checkpoint after which its run has nothing to do."""

    def committed(self) -> None:
        if self.claim:
            self.claim.wrote(is_last=self.is_last)
        if self.run:
            self.run.admitted = self.at.user_id


def write(operations: Operations, tx: Transaction, calls: list[Put], *, fast: bool) -> list[None]:
    batch = _Batch(operations, tx, fast=fast)
    batch.open(calls)
    batch.add(calls)
    batch.save()
    return [None] * len(calls)


class _Batch:
    def __init__(self, operations: Operations, tx: Transaction, *, fast: bool) -> None:
        self._operations, self._db, self._tx, self._fast = operations, operations.db, tx, fast
        self._cached: dict[str, ThreadRow] = {}
        self._threads: dict[str, OpenThread] = {}
        self._checkpoints: list[tuple[str, CheckpointRow]] = []
        self._writes: list[tuple[str, WriteRow]] = []
        self._runs: set[tuple[str, str]] = set()

    def open(self, calls: Sequence[Put]) -> None:
        """Open or begin each thread, provided that every caller may write to it."""
        rows, doubtful = self._admit(calls), []
        for call in calls:
            at, run = call.at, call.run
            row, whose = rows.get(at.thread_id), run.owner if run else None
            if row is None and not run and at.checkpoint_id:
                whose = self._admit_last_owner(at.thread_id)
            thread = self._threads.get(at.thread_id) or self._open(at.thread_id, row)
            thread.row = row = threads.touched(
                thread.row,
                whose if run and row is None else at.user_id,
                run.began_at if run else None,
            )
            self._operations.check_owner(row, at.user_id)
            if run.created_at != row.created_at if run else at.checkpoint_id:
                doubtful.append((at, run, whose or row.user_id))
        if doubtful:
            self._refuse_erased(doubtful)
        for call in calls:
            if call.claim:
                thread = self._threads[call.at.thread_id]
                advances = isinstance(call.new, NewCheckpoint) and not call.at.ns
                thread.row = call.claim.after_write(
                    thread.row, advances=advances, is_last=call.is_last
                )

    def _admit(self, calls: Sequence[Put]) -> dict[str, ThreadRow]:
        """Admit the callers, and find the rows of their threads.

        Erasing a user deletes their threads' rows. So once a run's user has been admitted, the
        write's own check of its row shows that they have not been erased since.
        """
        rows: dict[str, ThreadRow] = {}
        users: set[str | None] = set()
        unknown = set()
        for call in calls:
            at, run = call.at, call.run
            if self._fast and isinstance(call.new, NewCheckpoint) and call.new.appends:
                raise Conflict  # The rules of transcripts rest on rows that are only read.
            row = self._cached.get(at.thread_id)
            if row is None and (known := self._operations.cache.peek(at.thread_id)):
                row = self._cached[at.thread_id] = known.row
            if self._fast and row and row.is_stored:
                rows[at.thread_id] = row
                if run and run.is_admitted_by(row, at.user_id):
                    continue
            else:
                unknown.add(at.thread_id)
            users.update((at.user_id, run.owner if run else None))
        if named := list(filter(None, users)):
            self._db.admit(self._tx, *named)
        if unknown := unknown.difference(rows):
            rows |= threads.find_many(self._tx, unknown)
        return rows

    def _open(self, thread_id: str, row: ThreadRow | None) -> OpenThread:
        if row and not row.is_stored:  # The stock saver began it.
            self._runs.update(threads.stored_runs(self._tx, thread_id))
        thread = self._operations.open(self._tx, row or threads.new(thread_id))
        self._threads[thread_id] = thread
        return thread

    def _admit_last_owner(self, thread_id: str) -> str | None:
        """With no row and no run to go by, the cache may know whose text this is."""
        row = self._cached.get(thread_id)
        if row is None or row.user_id is None:
            return None
        if self._fast:
            raise Conflict
        self._db.admit(self._tx, row.user_id)
        return row.user_id

    def _refuse_erased(self, calls: Sequence[tuple[Address, Run | None, str | None]]) -> None:
        """A run may follow only an erasure that it saw, and any other call only a stored row."""
        pairs = [(at.thread_id, whose) for at, _, whose in calls]
        times = self._db.threads_erased_at(self._tx, pairs)
        for (at, run, _), erased_at in zip(calls, times, strict=True):
            if erased_at and not (
                run.erased_at == erased_at
                if run
                else checkpoints.find(self._tx, at.thread_id, at.ns, at.checkpoint_id)
            ):
                raise erased(at.thread_id)
            if run:
                run.created_at = self._threads[at.thread_id].row.created_at

    def add(self, calls: Sequence[Put]) -> None:
        # All queries go out before any is fetched, and so take one round trip.
        counts = {}
        for call in calls:
            at, new = call.at, call.new
            if not (thread := self._threads[at.thread_id]).all_known:
                thread.look_up([group for draft in new.drafts for group in draft.groups or ()])
            if isinstance(new, NewCheckpoint) and new.deltas:
                parent = Key(at.thread_id, at.ns, at.checkpoint_id or "")
                counts[new] = checkpoints.count_writes(self._tx, parent)
        for call in calls:
            if isinstance(call.new, NewWrites):
                self._add_writes(call.at, call.new)
            else:
                self._add_checkpoint(call.at, call.new, counts.get(call.new))

    def _add_checkpoint(self, at: Address, new: NewCheckpoint, counts: Cursor | None) -> None:
        thread, parent_id, basis = self._threads[at.thread_id], at.checkpoint_id, {}
        if counts is not None:  # A parent that is not there yet must be by the time this is read.
            found = dict(counts.fetchall())
            basis = {channel: found.get(channel, 0) for channel in new.deltas}
        if new.appends:
            self.save()  # Its parent may be in this batch.
            key = Key(at.thread_id, at.ns, new.id)
            transcripts.store(thread, key, parent_id, new.appends, new.versioned)
        typed = thread.encode(new.drafts[0], basis)
        row = CheckpointRow(at.ns, new.id, parent_id, *typed, new.metadata)
        self._checkpoints.append((at.thread_id, row))
        if not at.ns and thread.row.finished != (finished := int(not new.has_nodes_due)):
            thread.row = thread.row._replace(finished=finished)
        if new.run_id:
            self._runs.add((at.thread_id, str(new.run_id)))

    def _add_writes(self, at: Address, new: NewWrites) -> None:
        thread, task = self._threads[at.thread_id], (at.ns, at.checkpoint_id or "", *new.task)
        if not CONTROL_WRITES.isdisjoint(new.channels):
            thread.row = thread.row._replace(finished=0)
        for idx, (channel, draft) in enumerate(zip(new.channels, new.drafts, strict=True)):
            row = WriteRow(*task, WRITES_IDX_MAP.get(channel, idx), channel, *thread.encode(draft))
            self._writes.append((at.thread_id, row))

    def save(self) -> None:
        codec.save(self._tx, self._threads.values(), self._db.expect if self._fast else None)
        if self._checkpoints:
            checkpoints.put(self._tx, self._checkpoints)
        if self._writes:
            checkpoints.put_writes(self._tx, self._writes)
        if self._runs:
            threads.note_runs(self._tx, self._runs)
        self._checkpoints, self._writes, self._runs = [], [], set()
