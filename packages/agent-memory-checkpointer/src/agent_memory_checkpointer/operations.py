"""The saver's work as functions of a transaction."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Self, cast

from langgraph.checkpoint.base import (
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
)
from langgraph.checkpoint.serde.base import SerializerProtocol

from agent_memory import Database, Transaction

from . import lines
from .channels import deltas, transcripts
from .compact.codec import Drafter, OpenThread
from .compact.parts_cache import PartsCache
from .compact.serializer import Packer
from .errors import not_yours
from .inputs import Address
from .settings import CheckpointerSettings
from .tables import checkpoints, metadata, threads
from .tables.checkpoints import CheckpointRow, Key, WriteRow


@dataclass(slots=True)
class Operations:
    """Opens threads for those who may, with one serializer."""

    db: Database
    settings: CheckpointerSettings
    packer: Packer
    cache: PartsCache
    inline_transcripts: bool = False
    drafter: Drafter = field(init=False)

    def __post_init__(self) -> None:
        self.drafter = Drafter(self.packer, compact=self.settings.compact)

    def with_serde(self, serde: SerializerProtocol) -> Self:
        return replace(self, packer=Packer(serde))

    def check_owner(self, row: threads.ThreadRow, user_id: str | None) -> None:
        if self.settings.owner_check and user_id and row.user_id not in (None, user_id):
            raise not_yours(row.thread_id)

    def open(
        self, tx: Transaction, row: threads.ThreadRow, user_id: str | None = None
    ) -> OpenThread:
        if user_id:
            self.check_owner(row, user_id)
        return OpenThread(tx, row, self.packer, self.cache)

    def find(
        self, tx: Transaction, thread_id: str, user_id: str | None = None
    ) -> OpenThread | None:
        row = threads.find(tx, thread_id)
        return None if row is None else self.open(tx, row, user_id)

    def delete(self, tx: Transaction, thread_id: str, prepared: dict[str, object]) -> None:
        thread = threads.find(tx, thread_id)
        threads.delete(tx, thread_id)
        lines.open_up(self.db, thread_id)
        self.db.thread_deleted(tx, thread_id, thread.user_id if thread else None, prepared)

    def erase(self, tx: Transaction, thread_id: str, user_id: str | None) -> int:
        """With a user, only if the thread is theirs. Without, also rows left of no thread."""
        thread = threads.find(tx, thread_id)
        owner = thread.user_id if thread else None
        if thread is None or user_id in (None, owner):
            lines.open_up(self.db, thread_id)
        if user_id not in (None, owner):
            return 0
        threads.erase(tx, thread_id)
        self.db.thread_deleted(tx, thread_id, owner)
        return int(thread is not None)

    def get_many(
        self, tx: Transaction, keys: Iterable[Key], user_id: str | None, carried: Mapping[str, Any]
    ) -> list[CheckpointTuple]:
        """The checkpoints that are still there."""
        found: list[CheckpointTuple] = []
        for (thread_id, ns), group in groupby(keys, lambda key: key[:2]):
            if thread := self.find(tx, thread_id, user_id):
                at, ids = Address(thread_id, ns, None, user_id, carried), [key[2] for key in group]
                writes = checkpoints.writes_of(tx, thread_id, ns, ids)
                rows = checkpoints.find_many(tx, thread_id, ns, ids)
                found += (self.loaded(thread, at, row, writes[row.checkpoint_id]) for row in rows)
        return found

    def loaded(
        self, thread: OpenThread, at: Address, row: CheckpointRow, writes: list[WriteRow]
    ) -> CheckpointTuple:
        outline = thread.outline(row.type, row.checkpoint)
        if basis := outline.envelope.basis:
            checkpoints.check_basis(thread.tx, thread.id, row, basis)
        checkpoint = thread.checkpoint(outline)
        if self.inline_transcripts:
            checkpoint = transcripts.inlined(thread, at.ns, checkpoint)
        return CheckpointTuple(
            at.config(row.checkpoint_id),
            cast(Checkpoint, checkpoint),
            cast(CheckpointMetadata, metadata.load(thread.id, row.metadata)),
            at.config(row.parent_checkpoint_id) if row.parent_checkpoint_id else None,
            deltas.pending(thread, writes) if writes else [],
        )

    def history(
        self, tx: Transaction, at: Address, channels: Sequence[str]
    ) -> dict[str, DeltaChannelHistory]:
        thread = self.find(tx, at.thread_id, at.user_id)
        row = checkpoints.find(tx, at.thread_id, at.ns, at.checkpoint_id)
        if thread is None or row is None:
            return {channel: {"writes": []} for channel in channels}
        return deltas.history(thread, row, channels)
