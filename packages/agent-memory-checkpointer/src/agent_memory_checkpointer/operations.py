"""The saver's work as functions of a transaction."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Self, cast

from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from agent_memory import Database, Transaction

from .channels import deltas, transcripts
from .compact.codec import Draft, Drafter, OpenThread
from .compact.parts_cache import PartsCache
from .compact.serializer import Packer
from .errors import erased, not_yours
from .inputs import Address
from .runs import Run
from .settings import CheckpointerSettings
from .tables import checkpoints, metadata, threads
from .tables.checkpoints import CheckpointRow, Key, WriteRow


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


@dataclass(slots=True)
class Operations:
    """Opens threads for those who may, with one serializer."""

    db: Database
    settings: CheckpointerSettings
    packer: Packer
    cache: PartsCache
    inline_transcripts: bool = False

    @property
    def drafter(self) -> Drafter:
        return Drafter(self.packer, compact=self.settings.compact)

    def with_serde(self, serde: SerializerProtocol) -> Self:
        return replace(self, packer=Packer(serde))

    def open(
        self, tx: Transaction, row: threads.ThreadRow, user_id: str | None = None
    ) -> OpenThread:
        if self.settings.owner_check and user_id and row.user_id not in (None, user_id):
            raise not_yours(row.thread_id)
        return OpenThread(tx, row, self.packer, self.cache)

    def find(
        self, tx: Transaction, thread_id: str, user_id: str | None = None
    ) -> OpenThread | None:
        row = threads.find(tx, thread_id)
        return None if row is None else self.open(tx, row, user_id)

    def begin_run(self, tx: Transaction, at: Address) -> tuple[CheckpointTuple | None, Run]:
        """`get`, and what the run's writes will be held to."""
        row = threads.find(tx, at.thread_id)
        run = Run(at.thread_id, (row and row.user_id) or at.user_id)
        if row and row.revision and row.user_id == run.owner:
            run.created_at = row.created_at
        else:
            run.erased_at = self.db.thread_erased_at(tx, at.thread_id, run.owner)
        return self.get(tx, at), run

    def _open_to_write(self, tx: Transaction, at: Address, run: Run | None) -> OpenThread:
        known = self.cache.peek(at.thread_id) if at.checkpoint_id else None
        holds = run.owner if run else known and known.owner
        if (row := threads.touch(tx, at.thread_id, at.user_id)) is None:
            # A run that names no user, or one of the staff, holds the text of the thread's owner.
            if holds:
                self.db.admit(tx, holds)
            row = threads.begin(tx, at.thread_id, run.owner if run else at.user_id)
        thread = self.open(tx, row, at.user_id)
        if not (run and run.created_at == row.created_at):
            erased_at = self.db.thread_erased_at(tx, at.thread_id, holds or row.user_id)
            if erased_at and not (run.erased_at == erased_at if run else _builds_on_stored(tx, at)):
                raise erased(at.thread_id)
            if run:
                run.created_at = row.created_at
        return thread

    def delete(self, tx: Transaction, thread_id: str) -> None:
        thread = threads.find(tx, thread_id)
        threads.delete(tx, thread_id)
        self.db.thread_deleted(tx, thread_id, thread.user_id if thread else None)

    def erase(self, tx: Transaction, thread_id: str, user_id: str | None) -> int:
        """With a user, only if the thread is theirs. Without, also rows left of no thread."""
        thread = threads.find(tx, thread_id)
        owner = thread.user_id if thread else None
        if user_id not in (None, owner):
            return 0
        threads.erase(tx, thread_id)
        self.db.thread_deleted(tx, thread_id, owner)
        return int(thread is not None)

    def get(self, tx: Transaction, at: Address) -> CheckpointTuple | None:
        if (thread := self.find(tx, at.thread_id, at.user_id)) is None:
            if not at.ns:
                self.cache.forget(at.thread_id)
            return None
        row = checkpoints.find(tx, at.thread_id, at.ns, at.checkpoint_id)
        return None if row is None else self._tuples(thread, at, [row])[0]

    def get_many(
        self, tx: Transaction, keys: Iterable[Key], user_id: str | None, carried: Mapping[str, Any]
    ) -> list[CheckpointTuple]:
        """The checkpoints that are still there."""
        found = []
        for (thread_id, ns), group in groupby(keys, lambda key: key[:2]):
            if thread := self.find(tx, thread_id, user_id):
                rows = checkpoints.find_many(
                    tx, thread_id, ns, [key.checkpoint_id for key in group]
                )
                found += self._tuples(thread, Address(thread_id, ns, None, user_id, carried), rows)
        return found

    def _tuples(
        self, thread: OpenThread, at: Address, rows: list[CheckpointRow]
    ) -> list[CheckpointTuple]:
        writes = checkpoints.writes_of(thread.tx, thread.id, at.ns, [r.checkpoint_id for r in rows])
        found = []
        for row in rows:
            outline = thread.outline(row.type, row.checkpoint)
            checkpoints.check_basis(thread.tx, thread.id, row, outline.envelope.basis)
            checkpoint = thread.checkpoint(outline)
            if self.inline_transcripts:
                checkpoint = transcripts.inlined(thread, at.ns, checkpoint)
            found.append(
                CheckpointTuple(
                    at.config(row.checkpoint_id),
                    cast(Checkpoint, checkpoint),
                    cast(CheckpointMetadata, metadata.load(thread.id, row.metadata)),
                    at.config(row.parent_checkpoint_id) if row.parent_checkpoint_id else None,
                    deltas.pending(thread, writes[row.checkpoint_id]),
                )
            )
        return found

    def history(
        self, tx: Transaction, at: Address, channels: Sequence[str]
    ) -> dict[str, DeltaChannelHistory]:
        thread = self.find(tx, at.thread_id, at.user_id)
        row = checkpoints.find(tx, at.thread_id, at.ns, at.checkpoint_id)
        if thread is None or row is None:
            return {channel: {"writes": []} for channel in channels}
        return deltas.history(thread, row, channels)

    def prepare(
        self,
        thread_id: str,
        checkpoint: Checkpoint,
        found: dict[str, Any],
        configured: Iterable[str],
        versioned: Iterable[str],
    ) -> NewCheckpoint:
        """Serialize a put. `found` is its metadata, of which `configured` may be secrets."""
        drafter, known = self.drafter, self.cache.peek(thread_id)
        values = checkpoint["channel_values"]
        appends = transcripts.prepare(drafter, values)
        pointers = {channel: transcripts.pointer(write) for channel, (write, _) in appends.items()}
        versions = checkpoint.get("channel_versions", ())
        return NewCheckpoint(
            checkpoint["id"],
            drafter.checkpoint(
                {**checkpoint, "channel_values": values | pointers}, known.recent if known else ()
            ),
            metadata.dump(found, frozenset(configured)),
            found.get("run_id"),
            [c for c in deltas.declared(found) if c in versions and c not in values],
            appends,
            frozenset(versioned),
        )

    def put(self, tx: Transaction, at: Address, run: Run | None, new: NewCheckpoint) -> None:
        thread = self._open_to_write(tx, at, run)
        parent_id = at.checkpoint_id
        if new.appends:
            key = Key(at.thread_id, at.ns, new.id)
            transcripts.store(thread, key, parent_id, new.appends, new.versioned)
        basis = None
        if new.deltas and parent_id and parent_id != new.id:
            counts = checkpoints.count_writes(tx, Key(at.thread_id, at.ns, parent_id), new.deltas)
            # A parent that is not there yet must be there by the time this is read.
            basis = counts or dict.fromkeys(new.deltas, 0)
        typed = thread.encode(new.draft, basis)
        checkpoints.put(
            tx, thread.id, CheckpointRow(at.ns, new.id, parent_id, *typed, new.metadata)
        )
        threads.note_runs(tx, thread.id, [{"run_id": new.run_id}])

    def put_writes(
        self,
        tx: Transaction,
        at: Address,
        run: Run | None,
        task: tuple[str, str],
        drafts: list[tuple[str, Draft]],
    ) -> None:
        """`task` is the path and the id of the task that wrote."""
        thread = self._open_to_write(tx, at, run)
        key = (at.ns, at.checkpoint_id or "", *task)
        rows = [
            WriteRow(*key, WRITES_IDX_MAP.get(channel, idx), channel, *thread.encode(draft))
            for idx, (channel, draft) in enumerate(drafts)
        ]
        checkpoints.put_writes(tx, thread.id, rows)


def _builds_on_stored(tx: Transaction, at: Address) -> bool:
    return not at.checkpoint_id or bool(checkpoints.find(tx, at.thread_id, at.ns, at.checkpoint_id))
