"""Delta channels, whose value is an ancestor's snapshot and all the writes since."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from langgraph.checkpoint.base import DeltaChannelHistory, PendingWrite

from ..compact.codec import OpenThread, Outline
from ..langgraph_private import SIGNALS
from ..tables import checkpoints, metadata
from ..tables.checkpoints import CheckpointRow, WriteRow


@dataclass(slots=True)
class _Trail:
    """One channel's way back: nearest ancestor first, ending at `seed` if there is one."""

    ids: list[str] = field(default_factory=list)
    writes: list[WriteRow] = field(default_factory=list)
    seed: Outline | None = None


def declared(found: Mapping[str, Any]) -> Collection[str]:
    """The delta channels that a checkpoint's metadata names."""
    return found.get("counters_since_delta_snapshot") or ()


def pending(thread: OpenThread, writes: list[WriteRow]) -> list[PendingWrite]:
    values = thread.values([(write.type, write.value) for write in writes])
    return [(w.task_id, w.channel, value) for w, value in zip(writes, values, strict=True)]


def history(
    thread: OpenThread, row: CheckpointRow, channels: Iterable[str]
) -> dict[str, DeltaChannelHistory]:
    histories = {}
    for channel, trail in _trails(thread, row, channels).items():
        histories[channel] = DeltaChannelHistory(writes=pending(thread, trail.writes))
        if trail.seed:
            histories[channel]["seed"] = thread.checkpoint(trail.seed)["channel_values"][channel]
    return histories


def lifeline(thread: OpenThread, row: CheckpointRow) -> set[str]:
    """The ids of the ancestors without which the checkpoint would lose state."""
    lacking = thread.outline(row.type, row.checkpoint).lacking()
    named = declared(metadata.load(thread.id, row.metadata))
    channels = [c for c in lacking if c in named or not c.startswith(SIGNALS)]
    return {
        checkpoint_id
        for channel, trail in _trails(thread, row, channels).items()
        if channel in named or trail.writes or (trail.seed and trail.seed.is_snapshot(channel))
        for checkpoint_id in trail.ids
    }


def _trails(thread: OpenThread, row: CheckpointRow, channels: Iterable[str]) -> dict[str, _Trail]:
    trails = {channel: _Trail() for channel in channels}
    unseeded = set(trails)
    walked: list[str] = []
    bases: dict[str, dict[str, int]] = {}
    ancestors = checkpoints.ancestors(thread.tx, thread.id, row)
    outline = thread.outline(row.type, row.checkpoint)
    while unseeded:
        basis = {c: count for c, count in outline.envelope.basis.items() if c in unseeded}
        if (ancestor := next(ancestors, None)) is None:
            checkpoints.require_basis(thread.id, basis, {})
            break
        walked.append(ancestor.checkpoint_id)
        bases[ancestor.checkpoint_id] = basis
        outline = thread.outline(ancestor.type, ancestor.checkpoint)
        for channel in list(unseeded):
            trails[channel].ids.append(ancestor.checkpoint_id)
            if channel in outline.nodes:
                trails[channel].seed = outline
                unseeded.remove(channel)

    writes = checkpoints.writes_of(thread.tx, thread.id, row.checkpoint_ns, walked, trails)
    for checkpoint_id, basis in bases.items():
        counts = Counter(write.channel for write in writes[checkpoint_id])
        checkpoints.require_basis(thread.id, basis, {c: counts[c] for c in basis})
    for channel, trail in trails.items():
        trail.writes = [w for i in reversed(trail.ids) for w in writes[i] if w.channel == channel]
    return trails
