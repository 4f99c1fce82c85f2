"""What `get_tuple` begins with: a thread's row and one of its checkpoints, in one statement."""

from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

from agent_memory import Transaction

from . import checkpoints, metadata, threads
from .checkpoints import CheckpointRow
from .threads import ThreadRow

_ROWS = 64
_THREAD = slice(3, 3 + len(ThreadRow._fields))


class Head(NamedTuple):
    thread: ThreadRow | None
    checkpoint: CheckpointRow | None
    has_writes: bool


def find(tx: Transaction, wanted: Sequence[tuple[str, str, str | None]]) -> list[Head]:
    """For each thread, namespace and id. With no id, the checkpoint is the latest."""
    found, cursors = [], []
    for start in range(0, len(wanted), _ROWS):
        some = wanted[start : start + _ROWS]
        cursors.append(tx.execute(_query(len(some)), [*chain(*some), metadata.RETIRED_PREFIX]))
    for cursor in cursors:
        found += sorted(cursor.fetchall())
    heads = []
    for (thread_id, _, _), row in zip(wanted, found, strict=True):
        _, has_writes, is_stock = row[: _THREAD.start]
        thread, checkpoint = row[_THREAD], row[_THREAD.stop :]
        listed = None if thread[0] is None else ThreadRow._make(thread)
        heads.append(
            Head(
                threads.inferred(tx, thread_id) if is_stock else listed,
                None if checkpoint[0] is None else CheckpointRow._make(checkpoint),
                bool(has_writes),
            )
        )
    return heads


@cache
def _query(rows: int) -> str:
    values = ", ".join(f"({number}, ?, ?, CAST(? AS TEXT))" for number in range(rows))
    columns = [f"t.{name}" for name in ThreadRow._fields]
    columns += [f"c.{name}" for name in CheckpointRow._fields]
    here = "thread_id = column2 AND checkpoint_ns = column3"
    return f"""SELECT column1,
        (SELECT 1 FROM writes WHERE {here} AND checkpoint_id = c.checkpoint_id LIMIT 1),
        CASE WHEN t.thread_id IS NULL
            THEN (SELECT 1 FROM checkpoints WHERE thread_id = column2 LIMIT 1) END,
        {", ".join(columns)}
        FROM (VALUES {values}) AS wanted
        LEFT JOIN checkpoint_threads AS t ON t.thread_id = column2
        LEFT JOIN checkpoints AS c ON c.thread_id = column2 AND c.checkpoint_ns = column3
        AND c.checkpoint_id = COALESCE(column4, (
            SELECT checkpoint_id FROM checkpoints WHERE {here} AND {checkpoints.VISIBLE}
            ORDER BY checkpoint_id DESC LIMIT 1
        ))"""
