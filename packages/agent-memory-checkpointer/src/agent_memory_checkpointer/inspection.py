"""Looking at threads, as functions of a transaction that only read."""

import heapq
import math
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import islice
from typing import TypeVar

from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.types import ERROR

from agent_memory import InvalidInput, Transaction
from agent_memory.limits import checked_id
from agent_memory.phrases import Phrase
from agent_memory.sql import chunks, marks

from . import stops
from .channels import deltas
from .compact.codec import OpenThread
from .errors import decoding
from .leases import Lease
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


def find_threads(
    tx: Transaction,
    dialect: str,
    phrase: Phrase,
    user_id: str | None,
    among: Sequence[str] | None,
    limit: int,
) -> list[ThreadInfo]:
    where, params = phrase.narrowing(dialect, "thread_id", "user_id")
    # With "+ 0" the matches are sorted. Else each row would be looked up from the index of times.
    listed = (
        tx.execute(
            f"SELECT updated_at, thread_id, user_id FROM checkpoint_threads AS t"
            f" WHERE {some} AND {where} ORDER BY updated_at + 0 DESC, thread_id",
            (*values, *params),
        )
        for some, values in _wanted(user_id, among)
    )
    rows = heapq.merge(*listed, key=lambda row: (-row[0], row[1]))
    found = (id_ for _, id_, owner in rows if phrase.is_in(f"{id_}\0{owner or ''}"))
    ids = list(islice(found, limit))
    if (very := phrase.text.strip()) and (among is None or very in among):
        ids = list(dict.fromkeys([very, *ids]))
    by_id = threads.find_many(tx, ids)
    known = (by_id[id_].info() for id_ in ids if id_ in by_id)
    return [thread for thread in known if user_id in (None, thread.user_id)][:limit]


def _wanted(user_id: str | None, among: Sequence[str] | None) -> list[tuple[str, list[str]]]:
    """Conditions on a thread `t`, with their values. Each thread that is wanted meets one."""
    own, owner = ("TRUE", []) if user_id is None else ("t.user_id = ?", [user_id])
    if among is None:
        return [(own, owner)]
    return [(f"{own} AND t.thread_id IN ({marks(ids)})", owner + ids) for ids in chunks({*among})]


def stopped_threads(
    tx: Transaction, serde: SerializerProtocol, user_id: str | None, among: Sequence[str] | None
) -> StoppedThreads:
    waiting, failed = set(), set()
    for where, params in _wanted(user_id, among):
        for row in threads.select(tx, f"AS t WHERE COALESCE(finished, 0) = 0 AND {where}", params):
            left = stops.of_thread(readable_state.opened(tx, row, serde))
            if left.failed:
                failed.add(row.thread_id)
            is_running = Lease(row.holder, row.held_until).stands(None)
            if left.asks or (left.is_due and not is_running):
                waiting.add(row.thread_id)
    return StoppedThreads(frozenset(waiting), frozenset(failed))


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
