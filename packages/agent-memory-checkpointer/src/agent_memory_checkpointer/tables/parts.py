"""The SQL of the table `checkpoint_parts`. Its queries return before their rows are fetched."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from agent_memory import Transaction
from agent_memory.engine import Cursor
from agent_memory.sql import chunks, for_rows, marks


class PartRow(NamedTuple):
    thread_id: str
    seq: int
    digest: bytes
    checksum: int
    type: str
    value: bytes


_COLUMNS = ", ".join(PartRow._fields)
_INSERT = f"INSERT INTO checkpoint_parts ({_COLUMNS}) VALUES {{}}", f"({marks(PartRow._fields)})"


def insert(tx: Transaction, rows: Iterable[PartRow]) -> None:
    for_rows(tx, *_INSERT, rows)


def by_seq(tx: Transaction, thread_id: str, seqs: Iterable[int]) -> list[Cursor]:
    return _select(tx, _COLUMNS, thread_id, "seq", sorted(seqs))


def seqs_by_digest(tx: Transaction, thread_id: str, digests: Iterable[bytes]) -> list[Cursor]:
    return _select(tx, "digest, seq", thread_id, "digest", digests)


def _select(
    tx: Transaction, columns: str, thread_id: str, key: str, values: Iterable[Any]
) -> list[Cursor]:
    sql = f"SELECT {columns} FROM checkpoint_parts WHERE thread_id = ? AND {key} IN"
    return [tx.execute(f"{sql} ({marks(some)})", (thread_id, *some)) for some in chunks(values)]
