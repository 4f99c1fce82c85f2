"""What a thread's latest checkpoint leaves to do."""

from typing import NamedTuple

from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.types import ERROR

from agent_memory import Transaction

from .compact.codec import OpenThread
from .compact.splitter import Tag
from .errors import ThreadDamaged
from .langgraph_private import INTERRUPT, SIGNALS, has_nodes_due
from .tables import checkpoints, threads
from .tables.checkpoints import CheckpointRow
from .transfer import readable_state

_AT_EACH_SWEEP = 1000


class Stops(NamedTuple):
    asks: bool = False
    failed: bool = False
    is_due: bool | None = False
    """Else a node is due, which is all that `interrupt_before` leaves. `None` if unreadable."""


def of_thread(thread: OpenThread) -> Stops:
    if (latest := checkpoints.find(thread.tx, thread.id, "", None)) is None:
        return Stops()
    left = {write.channel for write in readable_state.unfinished(thread, latest, INTERRUPT, ERROR)}
    return Stops(INTERRUPT in left, ERROR in left, not left and _is_due(thread, latest))


def _is_due(thread: OpenThread, row: CheckpointRow) -> bool | None:
    """The state, which may be large, is loaded only if it has a signal that is not empty."""
    try:
        outline = thread.outline(row.type, row.checkpoint)
        signals = (node for name, node in outline.nodes.items() if name.startswith(SIGNALS))
        may_be_due = any(node != [Tag.INLINE, []] for node in signals)
        return may_be_due and has_nodes_due(thread.checkpoint(outline))
    except ThreadDamaged:
        return None


def note_finished(tx: Transaction, serde: SerializerProtocol) -> None:
    """For threads that were imported, rolled back, or last written by an older release."""
    for row in threads.select(tx, "WHERE finished IS NULL LIMIT ?", [_AT_EACH_SWEEP]):
        finished = of_thread(readable_state.opened(tx, row, serde)) == Stops()
        tx.execute(
            "UPDATE checkpoint_threads SET finished = ? WHERE thread_id = ? AND finished IS NULL",
            (int(finished), row.thread_id),
        )
