"""Whole threads, row for row: copied to another id, or to a user's export and back."""

import time
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from types import UnionType
from typing import Any

from agent_memory import InvalidInput, Transaction
from agent_memory.limits import checked_id

from .. import checks
from ..errors import ThreadDamaged, not_yours
from ..tables import metadata, threads
from ..tables.threads import ThreadRow
from .readable_state import latest_values
from .safe_types import SafeTypes

_Columns = dict[str, type | UnionType]

_THREAD: _Columns = {"last_part": int, "secret_type": str | None, "secret": bytes | None}

# The first columns of each are its key, after the thread id.
_TABLES: dict[str, _Columns] = {
    "checkpoint_parts": {"seq": int, "digest": bytes, "checksum": int, "type": str, "value": bytes},
    "checkpoints": {
        "checkpoint_ns": str,
        "checkpoint_id": str,
        "parent_checkpoint_id": str | None,
        "type": str | None,
        "checkpoint": bytes | None,
        "metadata": bytes | None,
    },
    "writes": {
        "checkpoint_ns": str,
        "checkpoint_id": str,
        "task_id": str,
        "idx": int,
        "task_path": str,
        "channel": str,
        "type": str | None,
        "value": bytes | None,
    },
    "checkpoint_transcripts": {
        "checkpoint_ns": str,
        "transcript_id": str,
        "head": int,
        "base": int,
        "parent_transcript_id": str | None,
        "fork_seq": int | None,
        "type": str,
        "value": bytes,
    },
}


def copy_thread(tx: Transaction, source: str, target: str) -> None:
    if (thread := threads.find(tx, source)) is None:
        return
    if threads.find(tx, target):
        raise InvalidInput(f"The thread {target!r} exists. Copy to a new id, or delete it first.")
    threads.delete(tx, target)
    for table, columns in _TABLES.items():
        names = ", ".join(columns)
        tx.execute(
            f"INSERT INTO {table} (thread_id, {names})"
            f" SELECT ?, {names} FROM {table} WHERE thread_id = ?",
            (target, source),
        )
    _rename_in_metadata(tx, target)
    now = time.time()
    copy = thread._replace(thread_id=target, created_at=now, updated_at=now)
    threads.adopt(tx, copy._replace(holder="", held_until=0))


def _rename_in_metadata(tx: Transaction, thread_id: str) -> None:
    """A LangGraph server keeps the thread's id in the metadata too."""
    sql = "SELECT checkpoint_ns, checkpoint_id, metadata FROM checkpoints WHERE thread_id = ?"
    changes = [
        (metadata.changed(thread_id, blob, {"thread_id": thread_id}), thread_id, *key)
        for *key, blob in tx.execute(sql, (thread_id,)).fetchall()
        if "thread_id" in metadata.load(thread_id, blob)
    ]
    tx.executemany(
        "UPDATE checkpoints SET metadata = ?"
        " WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?",
        changes,
    )


def export_user(tx: Transaction, user_id: str) -> dict[str, Any]:
    owned = threads.newest(tx, user_id, None)
    owned += [thread for thread in threads.strays(tx) if thread.user_id == user_id]
    return {"threads": [_exported(tx, thread) for thread in sorted(owned)]}


def _exported(tx: Transaction, thread: ThreadRow) -> dict[str, Any]:
    """`state` is for people to read. The rows, their bytes in base64, are what is imported."""
    info = thread.info()
    record = {
        "thread_id": thread.thread_id,
        "created_at": info.created_at.isoformat(),
        "updated_at": info.updated_at.isoformat(),
        "state": None,
        **{name: _to_json(getattr(thread, name)) for name in _THREAD},
    }
    with suppress(ThreadDamaged):  # Encrypted, most likely. The rows are exported all the same.
        record["state"] = latest_values(tx, thread)
    for table, columns in _TABLES.items():
        rows = tx.execute(
            f"SELECT {', '.join(columns)} FROM {table} WHERE thread_id = ? ORDER BY 1, 2, 3, 4",
            (thread.thread_id,),
        )
        record[table] = [dict(zip(columns, map(_to_json, row), strict=True)) for row in rows]
    return record


def _to_json(cell: object) -> Any:
    return b64encode(cell).decode() if isinstance(cell, bytes) else cell


def _cells(record: Mapping[str, Any], columns: _Columns) -> list[Any]:
    cells = []
    for name, kind in columns.items():
        cell = record[name]
        if isinstance(cell, str) and isinstance(b"", kind):
            cell = b64decode(cell, validate=True)
        if not isinstance(cell, kind) or (isinstance(cell, int) and abs(cell) >= 2**62):
            raise TypeError(f"{name} has the wrong type")
        cells.append(cell)
    return cells


def import_user(tx: Transaction, user_id: str, data: Mapping[str, Any], safe: SafeTypes) -> None:
    for record in data["threads"]:
        thread_id = checked_id(record["thread_id"], "The id of an exported thread")
        created, updated = (datetime.fromisoformat(record[n]) for n in ("created_at", "updated_at"))
        times = created.timestamp(), updated.timestamp()
        thread = ThreadRow(thread_id, user_id, *times, 0, *_cells(record, _THREAD))
        if not _is_news(tx, thread):
            continue
        threads.delete(tx, thread_id)
        for table, columns in _TABLES.items():
            tx.executemany(
                f"INSERT INTO {table} (thread_id, {', '.join(columns)})"
                f" VALUES (?{', ?' * len(columns)}) ON CONFLICT DO NOTHING",
                [(thread_id, *_cells(row, columns)) for row in record[table]],
            )
        try:
            checks.verify(tx, threads.adopt(tx, thread))
            safe.check(thread_id, _values(tx, thread_id))
        except ThreadDamaged as error:
            raise InvalidInput(
                f"Nothing was imported: the thread {thread_id!r} is damaged in the export. "
                "Export it again, or remove it from the export."
            ) from error


def _values(tx: Transaction, thread_id: str) -> Iterator[tuple[str, bytes]]:
    """All of a thread that its serializer will load."""
    columns = {table: f"type, {column}" for table, column in checks.CITING.items()}
    columns |= {"checkpoint_parts": "type, value", "checkpoint_threads": "secret_type, secret"}
    for table, pair in columns.items():
        yield from tx.execute(f"SELECT {pair} FROM {table} WHERE thread_id = ?", (thread_id,))


def _is_news(tx: Transaction, thread: ThreadRow) -> bool:
    """False if the database has this very thread, as far along or further."""
    if (present := threads.find(tx, thread.thread_id)) is None:
        return True
    if present.user_id != thread.user_id:
        raise not_yours(thread.thread_id)
    ours, theirs = present.info(), thread.info()
    if ours.created_at == theirs.created_at and ours.updated_at >= theirs.updated_at:
        return False
    raise InvalidInput(
        f"Nothing was imported: the user has a different thread {thread.thread_id!r} here. "
        "Delete it first, or change the id in the export."
    )
