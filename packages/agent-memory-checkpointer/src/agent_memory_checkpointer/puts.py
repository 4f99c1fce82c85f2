"""`put` and `put_writes`, for all the calls that wait together: one statement for each table.

A write is worked out from its thread's row. The fast way takes that row from the cache, and has the
database check it with the commit. If it has changed, or anything else goes wrong, the same work is
done again from the rows that the database has.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from langgraph.checkpoint.base import WRITES_IDX_MAP, Checkpoint

from agent_memory import Transaction
from agent_memory.engine import Conflict

from .channels import deltas, transcripts
from .claims import Claim
from .compact import codec
from .compact.codec import Draft, OpenThread
from .errors import erased
from .inputs import Address
from .operations import Operations
from .runs import Run
from .tables import checkpoints, metadata, threads
from .tables.checkpoints import CheckpointRow, Key, WriteRow
from .tables.threads import ThreadRow


@dataclass(slots=True)
class NewCheckpoint:
    """A put, serialized. `deltas` are the channels whose value rests on the parent's writes."""

    id: str
    draft: Draft
    metadata: bytes
    run_id: object
    deltas: list[str]
    appends: dict[str, transcripts.Append]
    versioned: frozenset[str]

    @classmethod
    def of(
        cls,
        operations: Operations,
        at: Address,
        checkpoint: Checkpoint,
        found: dict[str, Any],
        configured: Iterable[str],
        versioned: Iterable[str],
    ) -> Self:
        """`found` is its metadata, of which `configured` may be secrets."""
        drafter, known = operations.drafter, operations.cache.peek(at.thread_id)
        values = checkpoint["channel_values"]
        appends = transcripts.prepare(drafter, values)
        pointers = {channel: transcripts.pointer(write) for channel, (write, _) in appends.items()}
        versions = checkpoint.get("channel_versions", ())
        declared = () if at.checkpoint_id in (None, checkpoint["id"]) else deltas.declared(found)
        return cls(
            checkpoint["id"],
            drafter.checkpoint(
                {**checkpoint, "channel_values": values | pointers}, known.recent if known else ()
            ),
            metadata.dump(found, frozenset(configured)),
            found.get("run_id"),
            [channel for channel in declared if channel in versions and channel not in values],
            appends,
            frozenset(versioned),
        )

    @property
    def drafts(self) -> list[Draft]:
        return [self.draft]


class NewWrites(NamedTuple):
    """A task's writes, serialized."""

    task_path: str
    task_id: str
    channels: list[str]
    drafts: list[Draft]


class Put(NamedTuple):
    at: Address
    run: Run | None
    new: NewCheckpoint | NewWrites
    claim: Claim | None
    is_last: bool
    """Whether this is a checkpoint after which its run has nothing to do."""


def write(operations: Operations, tx: Transaction, calls: list[Put], *, fast: bool) -> list[None]:
    if fast and any(isinstance(call.new, NewCheckpoint) and call.new.appends for call in calls):
        raise Conflict  # The rules of transcripts rest on rows that are only read.
    batch = _Batch(operations, tx, fast=fast)
    batch.open(calls)
    batch.add(calls)
    batch.save()
    return [None] * len(calls)


class _Batch:
    def __init__(self, operations: Operations, tx: Transaction, *, fast: bool) -> None:
        self._operations, self._db, self._tx, self._fast = operations, operations.db, tx, fast
        self._threads: dict[str, OpenThread] = {}
        self._checkpoints: list[tuple[str, CheckpointRow]] = []
        self._writes: list[tuple[str, WriteRow]] = []
        self._runs: set[tuple[str, str]] = set()

    def open(self, calls: Sequence[Put]) -> None:
        """Open or begin each thread, provided that every caller may write to it."""
        found = map(self._operations.cache.peek, {call.at.thread_id for call in calls})
        cached = {known.row.thread_id: known.row for known in found if known}
        rows = {i: row for i, row in cached.items() if row.is_stored} if self._fast else {}
        self._admit(calls, rows)
        if unknown := {call.at.thread_id for call in calls} - rows.keys():
            rows |= threads.find_many(self._tx, unknown)
        doubtful = []
        for at, run, *_ in calls:
            row = rows.get(at.thread_id)
            if row is None and not run and at.checkpoint_id and at.thread_id in cached:
                # With no run to go by, the cache may know whose text this is.
                self._admit_late(whose := cached[at.thread_id].user_id)
            else:
                whose = run.owner if run else None
            thread = self._threads.get(at.thread_id) or self._open(at.thread_id, row)
            thread.row = threads.touched(
                thread.row,
                whose if run and row is None else at.user_id,
                run.began_at if run else None,
            )
            self._operations.check_owner(thread.row, at.user_id)
            if run.created_at != thread.row.created_at if run else at.checkpoint_id:
                doubtful.append((at, run, whose or thread.row.user_id))
        if doubtful:
            self._refuse_erased(doubtful)
        for at, _, new, claim, is_last in calls:
            if claim:
                thread, advances = (
                    self._threads[at.thread_id],
                    isinstance(new, NewCheckpoint) and not at.ns,
                )
                thread.row = claim.after_write(thread.row, advances=advances, is_last=is_last)

    def _admit(self, calls: Sequence[Put], expected: Mapping[str, ThreadRow]) -> None:
        """Erasing a user deletes their threads' rows. So once a run's user has been admitted, the
        write's own check of its row shows that they have not been erased since.
        """
        users: set[str | None] = set()
        for at, run, *_ in calls:
            if run is None:
                users.add(at.user_id)
            elif not ((row := expected.get(at.thread_id)) and run.is_admitted_by(row, at.user_id)):
                users.update((at.user_id, run.owner))
        if users := users - {None}:
            self._db.admit(self._tx, *filter(None, users))

    def _open(self, thread_id: str, row: ThreadRow | None) -> OpenThread:
        if row and not row.is_stored:  # The stock saver began it.
            self._runs.update(threads.stored_runs(self._tx, thread_id))
        thread = self._operations.open(self._tx, row or threads.new(thread_id))
        self._threads[thread_id] = thread
        return thread

    def _admit_late(self, user_id: str | None) -> None:
        if user_id and self._fast:
            raise Conflict
        if user_id:
            self._db.admit(self._tx, user_id)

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
        for number, (at, _, new, *_) in enumerate(calls):
            self._threads[at.thread_id].look_up(new.drafts)
            if isinstance(new, NewCheckpoint) and new.deltas:
                parent = Key(at.thread_id, at.ns, at.checkpoint_id or "")
                counts[number] = checkpoints.count_writes(self._tx, parent)
        for number, (at, _, new, *_) in enumerate(calls):
            if isinstance(new, NewWrites):
                self._add_writes(at, new)
            else:
                self._add_checkpoint(at, new, dict(counts.get(number, ())))

    def _add_checkpoint(self, at: Address, new: NewCheckpoint, counts: Mapping[str, int]) -> None:
        thread, parent_id = self._threads[at.thread_id], at.checkpoint_id
        if new.appends:
            self.save()  # Its parent may be in this batch.
            key = Key(at.thread_id, at.ns, new.id)
            transcripts.store(thread, key, parent_id, new.appends, new.versioned)
        # A parent that is not there yet must be there by the time this is read.
        typed = thread.encode(
            new.draft, {channel: counts.get(channel, 0) for channel in new.deltas}
        )
        row = CheckpointRow(at.ns, new.id, parent_id, *typed, new.metadata)
        self._checkpoints.append((at.thread_id, row))
        if new.run_id:
            self._runs.add((at.thread_id, str(new.run_id)))

    def _add_writes(self, at: Address, new: NewWrites) -> None:
        thread = self._threads[at.thread_id]
        task = at.ns, at.checkpoint_id or "", new.task_path, new.task_id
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
