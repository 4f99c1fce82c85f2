"""The row that each thread has: its owner, its times, and the state of its parts."""

import contextlib
import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache, partial
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

from agent_memory import InvalidInput, Transaction, after_fork, user_id_of
from agent_memory.sql import for_rows, marks

from ..errors import ThreadDamaged
from ..views import ThreadInfo
from . import checkpoints, metadata

CONTENT_TABLES: tuple[str, ...] = (
    "checkpoint_parts",
    "checkpoints",
    "writes",
    "checkpoint_transcripts",
    "checkpoint_runs",
)

_STOCK_ROWS = "COALESCE(type, '') <> 'compact/1'"
"""The condition of the index `checkpoints_not_compact`, word for word."""


class _Revisions(random.Random):
    """Not the shared generator, which programs seed, nor the system's, which lets go of the GIL."""

    def after_fork(self) -> None:
        self.seed()


after_fork(_revisions := _Revisions())


class ThreadRow(NamedTuple):
    """`revision` is drawn at random whenever the parts change, which is what validates a cache.

    `secret` keys the digests of the parts, and is stored through the serializer.

    `holder` is the last run that wrote, and `held_until` the end of its lease, or 0 once it ended.

    `finished` is 1 if the latest checkpoint leaves nothing to do, so that the search for stopped
    threads can skip this one. It is `None` until a write or a sweep has found out.
    """

    thread_id: str
    user_id: str | None
    created_at: float
    updated_at: float
    revision: int = 0
    last_part: int = 0
    secret_type: str | None = None
    secret: bytes | None = None
    holder: str = ""
    held_until: float = 0
    finished: int | None = None

    @property
    def is_stored(self) -> bool:
        """False for a new thread, and for one that the stock saver began."""
        return self.revision != 0

    def info(self) -> ThreadInfo:
        created, updated = (
            datetime.fromtimestamp(t, UTC) for t in (self.created_at, self.updated_at)
        )
        return ThreadInfo(self.thread_id, self.user_id, created, updated)


_COLUMNS = ", ".join(ThreadRow._fields)
_UNINDEXED = ("revision", "last_part", "holder", "held_until", "finished")
"""SQLite rewrites the index of every column that is set, even to the value that it had."""
_ALL = ("user_id", "updated_at", "secret_type", "secret", *_UNINDEXED)
_all_of, _rest_of = attrgetter(*_ALL), attrgetter(*_ALL[:4])
_NULLABLE = {"user_id": "TEXT", "secret_type": "TEXT", "secret": "BLOB", "finished": "INTEGER"}
_ROWS = 64

Expect = Callable[..., None]
"""`Database.expect`."""


def new_revision() -> int:
    return _revisions.getrandbits(63) or 1


def select(tx: Transaction, clause: str, params: Iterable[Any] = ()) -> list[ThreadRow]:
    rows = tx.execute(f"SELECT {_COLUMNS} FROM checkpoint_threads {clause}", tuple(params))
    return [ThreadRow(*row) for row in rows]


def find(tx: Transaction, thread_id: str) -> ThreadRow | None:
    """The thread's row, or the one it would have if the stock saver began it."""
    rows = select(tx, "WHERE thread_id = ?", (thread_id,))
    return rows[0] if rows else inferred(tx, thread_id)


def find_many(tx: Transaction, thread_ids: Iterable[str]) -> dict[str, ThreadRow]:
    rows = for_rows(
        tx,
        f"SELECT column1, {_COLUMNS} FROM (VALUES {{}}) AS wanted"
        " LEFT JOIN checkpoint_threads ON thread_id = column1 WHERE revision IS NOT NULL"
        " OR (SELECT 1 FROM checkpoints WHERE thread_id = column1 LIMIT 1) = 1",
        "(?)",
        zip(thread_ids),
    )
    found = (ThreadRow(*row[1:]) if row[1] else inferred(tx, row[0]) for row in rows)
    return {thread.thread_id: thread for thread in found if thread}


def newest(
    tx: Transaction,
    user_id: str | None,
    limit: int | None,
    after: tuple[float, str] | None = None,
) -> list[ThreadRow]:
    """The last written first. `after` is the time and the id of a thread to go on from."""
    conditions: dict[str, tuple[Any, ...]] = {"TRUE": ()}
    if user_id is not None:
        conditions["user_id = ?"] = (user_id,)
    if after is not None:
        conditions["updated_at <= ? AND (updated_at < ? OR thread_id > ?)"] = (after[0], *after)
    return select(
        tx,
        f"WHERE {' AND '.join(conditions)} ORDER BY updated_at DESC, thread_id LIMIT ?",
        [*chain(*conditions.values()), 2**62 if limit is None else min(limit, 2**62)],
    )


def touched(row: ThreadRow, user_id: str | None, run_began: float | None) -> ThreadRow:
    """The row after a write, which gives a thread that has no owner to its writer.

    The time is in two indexes, so the later writes of a run change it only once a second.
    """
    now = time.time()
    recent = run_began is not None and max(run_began, now - 1) <= row.updated_at <= now
    if recent and row.is_stored and (row.user_id or not user_id):
        return row
    return row._replace(user_id=row.user_id or user_id, updated_at=now)


def new(thread_id: str) -> ThreadRow:
    now = time.time()
    return ThreadRow(thread_id, None, now, now)


def save(
    tx: Transaction, changes: Iterable[tuple[ThreadRow, ThreadRow]], expect: Expect | None
) -> None:
    """Replace rows, each given as it was and as it is to be. `expect` checks that it was so.

    Every write begins here, so on a server a row's lock puts the thread's writers in line.
    """
    inserts, updates, unindexed = [], [], True
    for old, row in sorted(changes):
        if old.is_stored:
            check = row.thread_id, old.revision, old.user_id or "", old.holder
            updates.append((*_all_of(row), *check))
            unindexed = unindexed and _rest_of(row) == _rest_of(old)
        else:
            inserts.append(row)
    if inserts:
        _send(tx, _insert, inserts, expect)
    if not unindexed:
        _send(tx, _update_all, updates, expect)
    elif updates:
        _send(tx, _update_unindexed, [update[4:] for update in updates], expect)


def _send(
    tx: Transaction,
    statement: Callable[[int], str],
    rows: Sequence[Sequence[Any]],
    expect: Expect | None,
) -> None:
    for start in range(0, len(rows), _ROWS):
        some = rows[start : start + _ROWS]
        if expect:
            expect(tx, statement(len(some)), [*chain(*some)], rows=len(some))
        else:
            tx.execute(statement(len(some)), [*chain(*some)])


@cache
def _insert(rows: int) -> str:
    values = ", ".join([f"({marks(ThreadRow._fields)})"] * rows)
    return (
        f"INSERT INTO checkpoint_threads ({_COLUMNS}) VALUES {values}"
        " ON CONFLICT (thread_id) DO NOTHING"
    )


def _update(columns: Sequence[str], rows: int) -> str:
    """Each row has the new values, then the id, revision, owner and holder as they were."""
    cells = [f"CAST(? AS {_NULLABLE[c]})" if c in _NULLABLE else "?" for c in columns] + ["?"] * 4
    source = ""
    if rows > 1:  # For one row, the join would double the cost.
        values = ", ".join([f"({', '.join(cells)})"] * rows)
        source = f" FROM (VALUES {values}) AS given"
        cells = [f"column{number + 1}" for number in range(len(cells))]
    *new, thread_id, revision, user_id, holder = cells
    changes = ", ".join(f"{column} = {cell}" for column, cell in zip(columns, new, strict=True))
    return (
        f"UPDATE checkpoint_threads SET {changes}{source} WHERE thread_id = {thread_id}"
        f" AND revision = {revision} AND COALESCE(user_id, '') = {user_id} AND holder = {holder}"
    )


_update_all = cache(partial(_update, _ALL))
_update_unindexed = cache(partial(_update, _UNINDEXED))


def insert(tx: Transaction, thread: ThreadRow) -> ThreadRow:
    thread = thread._replace(revision=new_revision())
    tx.execute(_insert(1), thread)
    return thread


def release(tx: Transaction, thread_id: str, holder: str, released: str) -> None:
    tx.execute(
        "UPDATE checkpoint_threads SET holder = ?, held_until = 0"
        " WHERE thread_id = ? AND holder = ?",
        (released, thread_id, holder),
    )


def has_rows(tx: Transaction, thread_id: str) -> bool:
    """Whether anything at all is left of the thread."""
    return any(
        tx.execute(f"SELECT 1 FROM {table} WHERE thread_id = ? LIMIT 1", (thread_id,)).fetchall()
        for table in ("checkpoint_threads", *CONTENT_TABLES)
    )


def delete(tx: Transaction, thread_id: str) -> None:
    for table in (*CONTENT_TABLES, "checkpoint_threads"):
        tx.execute(f"DELETE FROM {table} WHERE thread_id = ?", (thread_id,))


def erase_user(tx: Transaction, user_id: str) -> int:
    adopt_strays(tx, lost_too=True)
    owned = newest(tx, user_id, None)
    for thread in owned:
        erase(tx, thread.thread_id)
    return len(owned)


def erase(tx: Transaction, thread_id: str) -> None:
    delete(tx, thread_id)
    tx.execute("DELETE FROM checkpoint_holds WHERE thread_id = ?", (thread_id,))


def runs_in(thread_id: str, of: Iterable[dict[str, Any]]) -> set[tuple[str, str]]:
    """The thread's id with that of each run that this metadata names."""
    return {(thread_id, str(found["run_id"])) for found in of if found.get("run_id")}


def note_runs(tx: Transaction, runs: Iterable[tuple[str, str]]) -> None:
    """Index threads under their runs, for `delete_for_runs`."""
    sql = "INSERT INTO checkpoint_runs (thread_id, run_id) VALUES {} ON CONFLICT DO NOTHING"
    for_rows(tx, sql, "(?, ?)", runs)


def stored_runs(tx: Transaction, thread_id: str) -> set[tuple[str, str]]:
    return runs_in(thread_id, all_metadata(tx, thread_id))


def adopt(tx: Transaction, thread: ThreadRow) -> ThreadRow:
    """Give its row to a thread whose checkpoints are already there."""
    note_runs(tx, stored_runs(tx, thread.thread_id))
    return insert(tx, thread)


def adopt_strays(tx: Transaction, *, lost_too: bool = False) -> None:
    for thread in strays(tx, lost_too=lost_too):
        adopt(tx, thread)


def strays(tx: Transaction, *, lost_too: bool = False) -> list[ThreadRow]:
    """The threads that the stock saver began and that have no row yet.

    `lost_too` adds compact threads whose row was lost, which takes a look at every thread.
    """
    among = "TRUE" if lost_too else _STOCK_ROWS
    found = (inferred(tx, thread_id) for thread_id in unlisted(tx, "checkpoints", among))
    return [thread for thread in found if thread]


def unlisted(tx: Transaction, table: str, among: str = "TRUE") -> list[str]:
    """The thread ids in `table` that have no row. It hops through an index, a step a thread."""
    rows = tx.execute(
        f"""WITH RECURSIVE seen (thread_id) AS (
            SELECT MIN(thread_id) FROM {table} WHERE {among}
            UNION ALL
            SELECT (SELECT MIN(thread_id) FROM {table} WHERE {among} AND thread_id > seen.thread_id)
            FROM seen WHERE seen.thread_id IS NOT NULL
        )
        SELECT thread_id FROM seen WHERE thread_id IS NOT NULL AND NOT EXISTS (
            SELECT 1 FROM checkpoint_threads AS listed WHERE listed.thread_id = seen.thread_id
        )"""
    )
    return [thread_id for (thread_id,) in rows]


def all_metadata(tx: Transaction, thread_id: str) -> Iterator[dict[str, Any]]:
    """Oldest first. A damaged row gives none, so that its thread can still be erased."""
    rows = tx.execute(
        "SELECT metadata FROM checkpoints WHERE thread_id = ? ORDER BY checkpoint_id", (thread_id,)
    )
    for (blob,) in rows.fetchall():
        try:
            yield metadata.load(thread_id, blob)
        except ThreadDamaged:
            yield {}


def inferred(tx: Transaction, thread_id: str) -> ThreadRow | None:
    """A thread's row as its stock checkpoints tell it. Its owner is the first user they name."""
    if not (found := list(all_metadata(tx, thread_id))):
        return None
    owner = next(filter(None, map(_user_in, found)), None)
    first, last = (written_at(tx, thread_id, order) or time.time() for order in ("ASC", "DESC"))
    return ThreadRow(thread_id, owner, first, last)


def _user_in(found: dict[str, Any]) -> str | None:
    if not metadata.is_from_a_client(found):
        with contextlib.suppress(InvalidInput):
            return user_id_of({"configurable": {k: found.get(k) for k in metadata.USER_KEYS}})
    return None


def written_at(tx: Transaction, thread_id: str, order: str) -> float | None:
    """The time of the first or last checkpoint, if that is a stock row and not encrypted."""
    row = tx.execute(
        "SELECT type, checkpoint FROM checkpoints WHERE thread_id = ? AND checkpoint_ns = ''"
        f" ORDER BY checkpoint_id {order} LIMIT 1",
        (thread_id,),
    ).fetchone()
    if row is not None and row[0] == "msgpack":
        with contextlib.suppress(LookupError, TypeError, ValueError):
            return datetime.fromisoformat(checkpoints.skim(row[1])["ts"]).timestamp()
    return None
