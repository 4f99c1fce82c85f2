"""Moving between the stock saver's rows and compact ones: in place, from a file and to a file."""

import sqlite3
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

from langgraph.checkpoint.sqlite import SqliteSaver

from agent_memory import InvalidInput, StorageError, Transaction, clock
from agent_memory.sql import chunks, marks

from ..channels import transcripts
from ..checks import CITING
from ..compact.codec import Draft, OpenThread, save
from ..compact.envelope import COMPACT
from ..compact.serializer import Typed
from ..errors import ThreadDamaged, Unserializable, not_yours
from ..operations import Operations
from ..tables import checkpoints, metadata, threads
from ..tables.checkpoints import CHECKPOINT_COLUMNS, WRITE_COLUMNS, CheckpointRow, WriteRow
from .raw_serde import verbatim
from .safe_types import SafeTypes

_ROWS_PER_TRANSACTION = 50

_VALUES = (
    "SELECT type, checkpoint FROM checkpoints WHERE thread_id = ?"
    " UNION ALL SELECT type, value FROM writes WHERE thread_id = ?"
)

_KEYS = {
    "checkpoints": "checkpoint_ns, checkpoint_id",
    "writes": "checkpoint_ns, checkpoint_id, task_id, idx",
}


class Converter:
    """Converts rows as bytes, so it needs none of the application's classes."""

    def __init__(self, operations: Operations, allowed: Sequence[str] = ()) -> None:
        self._native = operations
        self._operations = operations.with_serde(verbatim(operations.packer.serde))
        self._db = operations.db
        self._safe = SafeTypes(operations.packer, [*operations.settings.import_types, *allowed])

    def compact(self, thread_id: str) -> int:
        """Rewrite a thread's stock rows in short transactions. Returns how many changed."""
        return sum(
            self._db.write(partial(self._compact, thread_id, table, batch))
            for table, keys in self._db.read(partial(_stock_keys, thread_id)).items()
            for batch in chunks(keys, _ROWS_PER_TRANSACTION)
        )

    def _compact(self, thread_id: str, table: str, keys: Sequence[Any], tx: Transaction) -> int:
        if not (listed := threads.select(tx, "WHERE thread_id = ?", (thread_id,))):
            return 0
        thread = self._operations.open(tx, listed[0])
        column = CITING[table]
        where = f"WHERE thread_id = ? AND ({_KEYS[table]}) = ({marks(keys[0])})"
        changed = 0
        for key in keys:
            at = (thread_id, *key)
            for typed in tx.execute(f"SELECT type, {column} FROM {table} {where}", at).fetchall():
                if draft := self._draft(typed, is_checkpoint=table == "checkpoints"):
                    sql = f"UPDATE {table} SET type = ?, {column} = ? {where}"
                    changed += tx.execute(sql, (*thread.encode(draft), *at)).rowcount
            if table == "checkpoints":
                for (blob,) in tx.execute(f"SELECT metadata FROM {table} {where}", at).fetchall():
                    clean = metadata.scrubbed(thread_id, blob)
                    tx.execute(f"UPDATE {table} SET metadata = ? {where}", (clean, *at))
        save(tx, [thread])
        return changed

    def _draft(self, typed: Typed, *, is_checkpoint: bool) -> Draft | None:
        """The row in our format, or `None` if it cannot be converted without loss."""
        packer, drafter = self._operations.packer, self._operations.drafter
        with suppress(Exception):  # Whatever the serializer makes of it, the row can stay as it is.
            value = packer.serde.loads_typed(typed)
            if packer.unseal(*packer.dump(value)) == packer.unseal(*typed):
                return drafter.checkpoint(value) if is_checkpoint else drafter.value(value)
        return None

    def import_thread(self, source: sqlite3.Connection, thread_id: str) -> int:
        """Add the checkpoints that are not here yet, all or none. Returns how many."""
        self._safe.check(thread_id, source.execute(_VALUES, (thread_id, thread_id)))
        return self._db.write(partial(self._import, source, thread_id))

    def _import(self, source: sqlite3.Connection, thread_id: str, tx: Transaction) -> int:
        if (theirs := threads.inferred(cast(Transaction, source), thread_id)) is None:
            return 0
        if theirs.user_id:
            self._db.admit(tx, theirs.user_id)
        erased_at = self._db.thread_erased_at(tx, thread_id, theirs.user_id)
        if erased_at and theirs.info().created_at <= clock.moment(erased_at):
            raise InvalidInput(f"The thread {thread_id!r} was erased here, so it stays out.")
        sql = "SELECT checkpoint_ns, checkpoint_id FROM checkpoints WHERE thread_id = ?"
        present = set(tx.execute(sql, (thread_id,)))
        ours = threads.find(tx, thread_id)
        if ours and ours.user_id not in (None, theirs.user_id):
            raise not_yours(thread_id)
        if present and present.isdisjoint(source.execute(sql, (thread_id,))):
            raise InvalidInput(
                f"A different thread has the id {thread_id!r} here. Delete it first."
            )
        tx.execute("DELETE FROM checkpoint_threads WHERE thread_id = ?", (thread_id,))
        merged = (
            theirs
            if ours is None
            else ours._replace(
                user_id=theirs.user_id,
                updated_at=max(ours.updated_at, theirs.updated_at),
                finished=None,
            )
        )
        thread = self._operations.open(tx, threads.insert(tx, merged))

        def converted(typed: Typed, *, is_checkpoint: bool) -> Typed:
            if typed[0] == COMPACT:
                raise InvalidInput(
                    "The file has compact rows. Make a stock file of it with `threads export`."
                )
            draft = self._draft(typed, is_checkpoint=is_checkpoint)
            if draft:
                typed = thread.encode(draft)
                save(tx, [thread])
            return typed

        added = 0
        for row in _checkpoints(source, thread_id):
            if row[:2] not in present:
                typed = converted((row.type, row.checkpoint), is_checkpoint=True)
                clean = metadata.scrubbed(thread_id, row.metadata)
                checkpoints.put(tx, [(thread_id, CheckpointRow(*row[:3], *typed, clean))])
                added += 1
        has_path = any(c[1] == "task_path" for c in source.execute("PRAGMA table_info(writes)"))
        columns = WRITE_COLUMNS if has_path else WRITE_COLUMNS.replace("task_path", "''")
        settled = present if ours and ours.updated_at > theirs.updated_at else set()
        for write in _writes(source, thread_id, columns):
            if write[:2] in settled:  # Its interrupts may have been answered here since.
                continue
            typed = converted((write.type, write.value), is_checkpoint=False)
            checkpoints.put_writes(tx, [(thread_id, WriteRow(*write[:6], *typed))])
        threads.note_runs(tx, threads.stored_runs(tx, thread_id))
        return added

    def export_thread(self, target: sqlite3.Connection, thread_id: str) -> int:
        """Write a thread as stock rows, from one snapshot. Returns how many checkpoints."""
        try:
            return self._db.read(partial(_export, self._operations, target, thread_id))
        except (ThreadDamaged, Unserializable):  # A state that needs pickle needs its classes too.
            return self._db.read(partial(_export, self._native, target, thread_id))


def _stock_keys(thread_id: str, tx: Transaction) -> dict[str, list[Any]]:
    """Oldest first, so that a chat's messages are numbered in order."""
    return {
        table: tx.execute(
            f"SELECT {columns} FROM {table} WHERE thread_id = ? AND type NOT IN (?, 'null')"
            f" ORDER BY {columns}",
            (thread_id, COMPACT),
        ).fetchall()
        for table, columns in _KEYS.items()
    }


def _checkpoints(db: Transaction | sqlite3.Connection, thread_id: str) -> Iterator[CheckpointRow]:
    sql = f"SELECT {CHECKPOINT_COLUMNS} FROM checkpoints WHERE thread_id = ? ORDER BY 1, 2"
    return map(CheckpointRow._make, db.execute(sql, (thread_id,)))


def _writes(
    db: Transaction | sqlite3.Connection, thread_id: str, columns: str = WRITE_COLUMNS
) -> Iterator[WriteRow]:
    sql = f"SELECT {columns} FROM writes WHERE thread_id = ? ORDER BY 1, 2"
    return map(WriteRow._make, db.execute(sql, (thread_id,)))


def _export(
    operations: Operations, target: sqlite3.Connection, thread_id: str, tx: Transaction
) -> int:
    if (row := threads.find(tx, thread_id)) is None:
        return 0
    thread, dump = operations.open(tx, row), operations.packer.dump
    with target:
        count = target.executemany(
            f"INSERT OR REPLACE INTO checkpoints (thread_id, {CHECKPOINT_COLUMNS})"
            " VALUES (?, ?, ?, ?, ?, ?, ?)",
            (
                (thread_id, *found[:3], *_stock_checkpoint(thread, found, dump), found.metadata)
                for found in _checkpoints(tx, thread_id)
            ),
        ).rowcount
        target.executemany(
            f"INSERT OR REPLACE INTO writes (thread_id, {WRITE_COLUMNS})"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (
                    thread_id,
                    *w[:6],
                    *(dump(*thread.values([w[6:]])) if w.type == COMPACT else w[6:]),
                )
                for w in _writes(tx, thread_id)
            ),
        )
        _name_owner(target, row)
    return count


def _name_owner(target: sqlite3.Connection, thread: threads.ThreadRow) -> None:
    """A stock thread is the first user's whom it names, who after a prune may be of the staff."""
    told = threads.inferred(cast(Transaction, target), thread.thread_id)
    if thread.user_id and told and told.user_id != thread.user_id:
        rows = target.execute(
            "SELECT rowid, metadata FROM checkpoints WHERE thread_id = ? ORDER BY checkpoint_id",
            (thread.thread_id,),
        )
        for rowid, blob in rows.fetchall():
            if not metadata.is_from_a_client(found := metadata.load(thread.thread_id, blob)):
                new = metadata.changed(
                    thread.thread_id, blob, metadata.naming(found, thread.user_id)
                )
                target.execute("UPDATE checkpoints SET metadata = ? WHERE rowid = ?", (new, rowid))
                break


def _stock_checkpoint(
    thread: OpenThread, row: CheckpointRow, dump: Callable[[Any], Typed]
) -> Typed:
    checkpoint = thread.checkpoint(thread.outline(row.type, row.checkpoint))
    return dump(transcripts.inlined(thread, row.checkpoint_ns, checkpoint))


@contextmanager
def reading(path: Path) -> Iterator[tuple[sqlite3.Connection, list[str]]]:
    """A snapshot of a stock file, which is never written, and the ids of its threads."""
    try:
        uri = f"{path.resolve().as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, check_same_thread=False)) as source:
            source.execute("BEGIN")
            source.execute("SELECT 1 FROM writes LIMIT 0")
            rows = source.execute("SELECT DISTINCT thread_id FROM checkpoints ORDER BY 1")
            yield source, [thread_id for (thread_id,) in rows]
    except sqlite3.Error as error:
        raise InvalidInput(
            f"{path} cannot be read as a file of LangGraph's SqliteSaver ({error}). "
            "Name the file that it was given."
        ) from error


@contextmanager
def writing(path: Path) -> Iterator[sqlite3.Connection]:
    """A new stock file, for its owner's eyes only, which gets its name once it is whole."""
    if path.exists():
        raise InvalidInput(f"{path} already exists. Choose another name, or delete it first.")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            (draft := Path(folder) / path.name).touch(0o600)
            with closing(sqlite3.connect(draft, check_same_thread=False)) as target:
                SqliteSaver(target).setup()
                yield target
            draft.rename(path)
    except (OSError, sqlite3.Error) as error:
        raise StorageError(f"{path} cannot be written ({error}). Choose another place.") from error
