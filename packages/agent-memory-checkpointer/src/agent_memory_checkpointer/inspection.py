"""Looking at threads, as functions of a transaction that only read."""

import math
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import TypeVar

from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.types import ERROR

from agent_memory import InvalidInput, Transaction
from agent_memory.limits import checked_id
from agent_memory.sql import chunks, marks

from .channels import deltas
from .compact.codec import OpenThread
from .errors import decoding
from .langgraph_private import CONTROL_WRITES, INTERRUPT
from .tables import checkpoints, metadata, threads
from .tables.checkpoints import CheckpointRow
from .transfer import readable_state
from .views import CheckpointInfo, Page, StoppedThreads, TaskError, ThreadInfo, ThreadState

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


def stopped_threads(
    tx: Transaction, user_id: str | None, among: Iterable[str] | None
) -> StoppedThreads:
    """It reads the channels that each thread's last step wrote to, and decodes no state."""
    own, owner = ("TRUE", []) if user_id is None else ("t.user_id = ?", [user_id])
    if among is None:
        writes = _last_writes(tx, own, owner)
    else:
        writes = [
            write
            for some in chunks(map(checked_id, among))
            for write in _last_writes(tx, f"{own} AND t.thread_id IN ({marks(some)})", owner + some)
        ]
    finished = {(thread, task) for thread, task, channel in writes if channel not in CONTROL_WRITES}
    stops = [
        (thread, channel) for thread, task, channel in writes if (thread, task) not in finished
    ]
    return StoppedThreads(
        frozenset(thread for thread, channel in stops if channel == INTERRUPT),
        frozenset(thread for thread, channel in stops if channel == ERROR),
    )


def _last_writes(tx: Transaction, where: str, params: list[str]) -> list[tuple[str, str, str]]:
    here = "thread_id = t.thread_id AND checkpoint_ns = ''"
    retired = metadata.RETIRED_PREFIX
    return tx.execute(
        "SELECT t.thread_id, task_id, channel FROM checkpoint_threads AS t CROSS JOIN writes AS w"
        f" WHERE {where} AND w.{here} AND checkpoint_id = (SELECT checkpoint_id FROM checkpoints"
        f" WHERE {here} AND (metadata IS NULL OR substr(metadata, 1, {len(retired)}) <> ?)"
        " ORDER BY checkpoint_id DESC LIMIT 1)",
        (*params, retired),
    ).fetchall()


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
    info, errors = _info(thread, row), _errors(thread, row)
    declared = deltas.declared(info.metadata)
    updates_only = tuple(name for name in declared if _is_updates(values.get(name)))
    return ThreadState(listed.info(), count, info, values, due, waiting, errors, updates_only)


def _is_updates(value: object) -> bool:
    """False for a delta channel at a checkpoint that holds a snapshot of it."""
    return isinstance(value, dict) and list(value) == ["updates"]


def _errors(thread: OpenThread, row: CheckpointRow) -> tuple[TaskError, ...]:
    failed = readable_state.unfinished(thread, row, ERROR)
    raised = thread.values([(write.type, write.value) for write in failed])
    return tuple(
        TaskError(write.task_path.partition("pull, ")[2], str(error))
        for write, error in zip(failed, raised, strict=True)
    )
