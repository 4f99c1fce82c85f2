"""Looking at threads, as functions of a transaction that only read."""

import math
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TypeVar

from langgraph.checkpoint.serde.base import SerializerProtocol

from agent_memory import InvalidInput, Transaction
from agent_memory.limits import checked_id

from .compact.codec import OpenThread
from .errors import decoding
from .tables import checkpoints, metadata, threads
from .tables.checkpoints import CheckpointRow
from .transfer import readable_state
from .views import CheckpointInfo, Page, ThreadInfo, ThreadState

R = TypeVar("R")
T = TypeVar("T")


def thread_page(
    tx: Transaction, user_id: str | None, limit: int, cursor: str | None
) -> Page[ThreadInfo]:
    rows = threads.newest(tx, user_id, limit + 1, None if cursor is None else _place(cursor))
    return _page(rows, limit, threads.ThreadRow.info, lambda r: f"{r.updated_at!r} {r.thread_id}")


def _place(cursor: str) -> tuple[float, str]:
    try:
        time, thread_id = cursor.split(" ", 1)
        if math.isfinite(updated_at := float(time)):
            return updated_at, checked_id(thread_id)
    except (AttributeError, ValueError, InvalidInput):
        pass
    raise InvalidInput("The cursor is not one that a page of threads gave. Start again with None.")


def checkpoint_page(
    tx: Transaction,
    serde: SerializerProtocol,
    thread_id: str,
    namespace: str | None,
    limit: int,
    cursor: str | None,
) -> Page[CheckpointInfo]:
    if (row := threads.find(tx, thread_id)) is None:
        return Page((), None)
    thread = readable_state.opened(tx, row, serde)
    where = {
        "thread_id = ?": thread_id,
        "checkpoint_ns = ?": namespace,
        "checkpoint_id < ?": cursor,
    }
    rows = checkpoints.newest(tx, where, limit + 1)
    return _page(rows, limit, lambda found: _info(thread, found), lambda last: last.checkpoint_id)


def _page(
    rows: Sequence[R], limit: int, item: Callable[[R], T], cursor: Callable[[R], str]
) -> Page[T]:
    """`rows` has one more than `limit` if there is a further page."""
    more = len(rows) > limit
    return Page(tuple(map(item, rows[:limit])), cursor(rows[limit - 1]) if more else None)


def _info(thread: OpenThread, row: CheckpointRow) -> CheckpointInfo:
    written = thread.outline(row.type, row.checkpoint).fields.get("ts")
    with decoding(thread.id):
        created_at = datetime.fromisoformat(written) if written else None
    found = metadata.load(thread.id, row.metadata)
    return CheckpointInfo(
        row.checkpoint_id, row.checkpoint_ns, row.parent_checkpoint_id, created_at, found
    )


def thread_state(
    tx: Transaction,
    serde: SerializerProtocol,
    thread_id: str,
    namespace: str,
    checkpoint_id: str | None,
) -> ThreadState | None:
    if (listed := threads.find(tx, thread_id)) is None:
        return None
    count = checkpoints.count(tx, thread_id)
    if (row := checkpoints.find(tx, thread_id, namespace, checkpoint_id)) is None:
        # A thread whose first run is under way may have only writes, or a subgraph's checkpoints.
        whole = not (namespace or checkpoint_id)
        return ThreadState(listed.info(), count, None, {}, (), ()) if whole else None
    thread = readable_state.opened(tx, listed, serde)
    values, due = readable_state.state(thread, row)
    waiting = readable_state.interrupts(thread, row)
    return ThreadState(listed.info(), count, _info(thread, row), values, due, waiting)
