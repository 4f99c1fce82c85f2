"""The SQL of the tables `checkpoints` and `writes`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import ormsgpack

from agent_memory import Transaction
from agent_memory.engine import Cursor
from agent_memory.sql import chunks, for_rows, marks

from ..errors import damaged
from . import metadata


class Key(NamedTuple):
    thread_id: str
    checkpoint_ns: str
    checkpoint_id: str


class CheckpointRow(NamedTuple):
    checkpoint_ns: str
    checkpoint_id: str
    parent_checkpoint_id: str | None
    type: str
    checkpoint: bytes
    metadata: bytes | None


class WriteRow(NamedTuple):
    checkpoint_ns: str
    checkpoint_id: str
    task_path: str
    task_id: str
    idx: int
    channel: str
    type: str
    value: bytes


CHECKPOINT_COLUMNS = ", ".join(CheckpointRow._fields)
WRITE_COLUMNS = ", ".join(WriteRow._fields)

_SELECT = f"SELECT {CHECKPOINT_COLUMNS} FROM checkpoints WHERE thread_id = ? AND checkpoint_ns = ?"
VISIBLE = f"(metadata IS NULL OR substr(metadata, 1, {len(metadata.RETIRED_PREFIX)}) <> ?)"
# To SQLite, CROSS JOIN says which side to begin with.
_WRITES_AT = (
    f"SELECT thread_id, {WRITE_COLUMNS} FROM (VALUES {{}}) AS wanted CROSS JOIN writes"
    " WHERE thread_id = column1 AND checkpoint_ns = column2 AND checkpoint_id = column3"
)
_PUT = (
    f"INSERT INTO checkpoints (thread_id, {CHECKPOINT_COLUMNS}) VALUES {{}}"
    " ON CONFLICT (thread_id, checkpoint_ns, checkpoint_id) DO UPDATE SET"
    " parent_checkpoint_id = excluded.parent_checkpoint_id, type = excluded.type,"
    " checkpoint = excluded.checkpoint, metadata = excluded.metadata"
)
_PUT_WRITES = (
    f"INSERT INTO writes (thread_id, {WRITE_COLUMNS}) VALUES {{}}"
    " ON CONFLICT (thread_id, checkpoint_ns, checkpoint_id, task_id, idx) DO UPDATE SET"
    " task_path = excluded.task_path, channel = excluded.channel, type = excluded.type,"
    " value = excluded.value WHERE excluded.idx < 0"
)


def skim(blob: bytes) -> Any:
    """A stock msgpack row, with `None` in place of every object."""
    return ormsgpack.unpackb(blob, ext_hook=lambda *_: None, option=ormsgpack.OPT_NON_STR_KEYS)


def find(
    tx: Transaction, thread_id: str, ns: str, checkpoint_id: str | None
) -> CheckpointRow | None:
    """The checkpoint with that id, or without an id the latest."""
    if checkpoint_id:
        cursor = tx.execute(f"{_SELECT} AND checkpoint_id = ?", (thread_id, ns, checkpoint_id))
    else:
        cursor = tx.execute(
            f"{_SELECT} AND {VISIBLE} ORDER BY checkpoint_id DESC LIMIT 1",
            (thread_id, ns, metadata.RETIRED_PREFIX),
        )
    row = cursor.fetchone()
    return None if row is None else CheckpointRow(*row)


def find_many(tx: Transaction, thread_id: str, ns: str, ids: Sequence[str]) -> list[CheckpointRow]:
    return [
        CheckpointRow(*row)
        for some in chunks(ids)
        for row in tx.execute(
            f"{_SELECT} AND checkpoint_id IN ({marks(some)}) ORDER BY checkpoint_id DESC",
            (thread_id, ns, *some),
        )
    ]


def ancestors(tx: Transaction, thread_id: str, row: CheckpointRow) -> Iterator[CheckpointRow]:
    """Nearest first. They are fetched in growing pages, since most have neighbouring ids."""
    page: dict[str, CheckpointRow] = {}
    seen = {row.checkpoint_id}
    while (parent_id := row.parent_checkpoint_id) and parent_id not in seen:
        if parent_id not in page:
            rows = tx.execute(
                f"{_SELECT} AND checkpoint_id <= ? ORDER BY checkpoint_id DESC LIMIT ?",
                (thread_id, row.checkpoint_ns, parent_id, min(4 * len(seen), 128)),
            )
            page = {found.checkpoint_id: found for found in map(CheckpointRow._make, rows)}
            if parent_id not in page:
                return
        seen.add(parent_id)
        yield (row := page[parent_id])


def _newest(
    tx: Transaction, columns: str, where: Mapping[str, str | None], limit: int | None
) -> Cursor:
    """`where` maps each SQL condition to its parameter, or to `None` to omit it."""
    conditions = {sql: value for sql, value in where.items() if value is not None}
    most = 2**62 if limit is None else min(limit, 2**62)
    return tx.execute(
        f"SELECT {columns} FROM checkpoints WHERE {' AND '.join([*conditions, VISIBLE])}"
        " ORDER BY checkpoint_id DESC LIMIT ?",
        (*conditions.values(), metadata.RETIRED_PREFIX, most),
    )


def newest(tx: Transaction, where: Mapping[str, str | None], limit: int) -> list[CheckpointRow]:
    return [CheckpointRow(*row) for row in _newest(tx, CHECKPOINT_COLUMNS, where, limit)]


def count(tx: Transaction, thread_id: str) -> int:
    sql = f"SELECT COUNT(*) FROM checkpoints WHERE thread_id = ? AND {VISIBLE}"
    found: int = tx.execute(sql, (thread_id, metadata.RETIRED_PREFIX)).fetchone()[0]
    return found


def search(
    tx: Transaction, where: Mapping[str, str | None], wanted: Mapping[str, Any], limit: int | None
) -> list[Key]:
    """The newest whose metadata matches `wanted`."""
    columns = f"thread_id, checkpoint_ns, checkpoint_id, {'metadata' if wanted else 'NULL'}"
    rows = _newest(tx, columns, where, None if wanted else limit)
    keys: list[Key] = []
    for thread_id, ns, checkpoint_id, blob in rows:
        if len(keys) == limit:
            break
        if not wanted or metadata.matches(metadata.load(thread_id, blob), wanted):
            keys.append(Key(thread_id, ns, checkpoint_id))
    return keys


def writes_at(tx: Transaction, keys: Iterable[Key]) -> dict[Key, list[WriteRow]]:
    """The writes of each of these checkpoints, in the order they applied."""
    found = defaultdict(list)
    for thread_id, *row in for_rows(tx, _WRITES_AT, "(?, ?, ?)", keys):
        found[Key(thread_id, *row[:2])].append(WriteRow(*row))
    return {key: _in_order(writes) for key, writes in found.items()}


def _in_order(writes: Iterable[WriteRow]) -> list[WriteRow]:
    return sorted(writes, key=lambda write: write[:5])


def put(tx: Transaction, rows: Iterable[tuple[str, CheckpointRow]]) -> None:
    """Each row comes with its thread's id. A later one replaces an earlier."""
    unique = {(thread_id, *row[:2]): (thread_id, *row) for thread_id, row in rows}
    for_rows(tx, _PUT, "(?, ?, ?, ?, ?, ?, ?)", unique.values())


def put_writes(tx: Transaction, rows: Iterable[tuple[str, WriteRow]]) -> None:
    """A task's first result stands. Its errors, interrupts and resumes (`idx` < 0) are replaced."""
    unique = {}
    for thread_id, row in rows:
        key = thread_id, row.checkpoint_ns, row.checkpoint_id, row.task_id, row.idx
        if row.idx < 0 or key not in unique:
            unique[key] = (thread_id, *row)
    for_rows(tx, _PUT_WRITES, "(?, ?, ?, ?, ?, ?, ?, ?, ?)", unique.values())


def writes_of(
    tx: Transaction, thread_id: str, ns: str, ids: Sequence[str], channels: Iterable[str] = ()
) -> dict[str, list[WriteRow]]:
    """The writes of each checkpoint, to the given channels or all, in the order they applied."""
    names = list(channels)
    only = f" AND channel IN ({marks(names)})" if names else ""
    found = defaultdict(list)
    for some in chunks(ids):
        rows = tx.execute(
            f"SELECT {WRITE_COLUMNS} FROM writes WHERE thread_id = ? AND checkpoint_ns = ?"
            f" AND checkpoint_id IN ({marks(some)}){only}",
            (thread_id, ns, *some, *names),
        )
        for row in _in_order(map(WriteRow._make, rows)):
            found[row.checkpoint_id].append(row)
    return found


def count_writes(tx: Transaction, parent: Key) -> Cursor:
    """Each channel with its number of writes at a checkpoint. No rows if there is no such one."""
    return tx.execute(
        "SELECT w.channel, COUNT(w.channel) FROM checkpoints AS c LEFT JOIN writes AS w"
        " USING (thread_id, checkpoint_ns, checkpoint_id)"
        " WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ? GROUP BY w.channel",
        parent,
    )


def check_basis(tx: Transaction, thread_id: str, row: CheckpointRow, basis: dict[str, int]) -> None:
    """Raise unless the parent still has all the writes that the checkpoint was built on."""
    if basis and not metadata.is_retired(row.metadata):
        parent = Key(thread_id, row.checkpoint_ns, row.parent_checkpoint_id or "")
        counts = dict(count_writes(tx, parent).fetchall())
        require_basis(thread_id, basis, dict.fromkeys(basis, 0) | counts if counts else {})


def require_basis(thread_id: str, basis: Mapping[str, int], counts: Mapping[str, int]) -> None:
    for channel, expected in basis.items():
        if counts.get(channel, -1) < expected:
            raise damaged(thread_id, f"a step in the history of its channel {channel!r} is missing")
