"""Which parts a thread's rows cite, and whether all is there. None of it needs the serializer."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import chain

import ormsgpack

from agent_memory import Transaction

from .compact.envelope import COMPACT, INDEX, Range, part_checksum, unwrap
from .errors import ThreadDamaged, damaged, decoding
from .tables import checkpoints, metadata, threads
from .tables.checkpoints import CHECKPOINT_COLUMNS, CheckpointRow

CITING = {"checkpoints": "checkpoint", "writes": "value", "checkpoint_transcripts": "value"}
"""The tables whose rows may be compact, each with the column that holds them."""


def cited(tx: Transaction, thread_id: str) -> list[tuple[int, int]]:
    """The `seq`s in use, as sorted half-open intervals that do not touch."""
    ranges: set[tuple[int, int]] = set()

    def add(found: Iterable[Range]) -> None:
        for first, count in found:
            if (first, count) not in ranges:
                ranges.add((first, count))
                if not count:
                    add(_index(tx, thread_id, first))

    for table, column in CITING.items():
        sql = f"SELECT {column} FROM {table} WHERE thread_id = ? AND type = ?"
        for (blob,) in tx.execute(sql, (thread_id, COMPACT)):
            add(chain.from_iterable(unwrap(thread_id, blob).groups))

    intervals: list[tuple[int, int]] = []
    for first, count in sorted(ranges):
        end = first + (count or 1)
        if intervals and first <= intervals[-1][1]:
            first, previous_end = intervals.pop()
            end = max(end, previous_end)
        intervals.append((first, end))
    return intervals


def _index(tx: Transaction, thread_id: str, seq: int) -> list[Range]:
    row = tx.execute(
        "SELECT checksum, value FROM checkpoint_parts WHERE thread_id = ? AND seq = ?",
        (thread_id, seq),
    ).fetchone()
    with decoding(thread_id):
        if row is not None and part_checksum(seq, INDEX, row[1]) == row[0]:
            ranges: list[Range] = ormsgpack.unpackb(row[1])
            if all(first < seq for first, _ in ranges):
                return ranges
    raise damaged(thread_id, f"its part {seq} is missing or fails its checksum")


def verify(tx: Transaction, thread: threads.ThreadRow) -> None:
    """Raise `ThreadDamaged` at the first fault."""
    thread_id = thread.thread_id
    seqs = []
    for seq, checksum, type_, value in tx.execute(
        "SELECT seq, checksum, type, value FROM checkpoint_parts WHERE thread_id = ? ORDER BY seq",
        (thread_id,),
    ):
        with decoding(thread_id):
            if part_checksum(seq, type_, value) != checksum or seq > thread.last_part:
                raise damaged(thread_id, f"its part {seq} fails its checksum")
        seqs.append(seq)
    for first, end in cited(tx, thread_id):
        if bisect_left(seqs, end) - bisect_left(seqs, first) != end - first:
            raise damaged(thread_id, f"some of its parts {first} to {end - 1} are missing")

    sql = f"SELECT {CHECKPOINT_COLUMNS} FROM checkpoints WHERE thread_id = ?"
    for row in map(CheckpointRow._make, tx.execute(sql, (thread_id,))):
        metadata.load(thread_id, row.metadata)
        if row.type == COMPACT:
            checkpoints.check_basis(tx, thread_id, row, unwrap(thread_id, row.checkpoint).basis)
        elif row.type == "msgpack" and not isinstance(_skimmed(thread_id, row.checkpoint), dict):
            raise damaged(thread_id, "a row holds no checkpoint")
    sql = "SELECT value FROM writes WHERE thread_id = ? AND type = 'msgpack'"
    for (blob,) in tx.execute(sql, (thread_id,)):
        _skimmed(thread_id, blob)

    gaps = tx.execute(
        """SELECT 1 FROM checkpoint_transcripts AS later
        WHERE thread_id = ? AND base > COALESCE(fork_seq, 0) AND NOT EXISTS (
            SELECT 1 FROM checkpoint_transcripts
            WHERE (thread_id, checkpoint_ns, transcript_id, head)
                = (later.thread_id, later.checkpoint_ns, later.transcript_id, later.base)
        )""",
        (thread_id,),
    )
    if gaps.fetchone():
        raise damaged(thread_id, "entries of a transcript are missing")


def _skimmed(thread_id: str, blob: bytes) -> object:
    with decoding(thread_id):
        return checkpoints.skim(blob)


def problems(tx: Transaction) -> Iterator[str]:
    for thread in chain(
        threads.select(tx, "ORDER BY thread_id"), threads.strays(tx, lost_too=True)
    ):
        try:
            verify(tx, thread)
        except ThreadDamaged as error:
            yield str(error)
    orphans = {
        thread_id
        for table in threads.CONTENT_TABLES
        for thread_id in threads.unlisted(tx, table)
        if threads.find(tx, thread_id) is None
    }
    for thread_id in sorted(orphans):
        yield (
            f"Rows are left of the thread {thread_id!r}, which no longer exists. "
            "Remove them with `agent-memory threads delete`."
        )
