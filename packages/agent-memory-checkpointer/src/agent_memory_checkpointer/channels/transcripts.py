"""Transcripts: append-only lists of messages that may fork, with a row for each append.

The rules are those on LangGraph's `_TranscriptWrite`.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from langgraph.checkpoint.base import TranscriptConflictError

from agent_memory import InvalidInput

from ..compact.codec import Draft, Drafter, OpenThread
from ..errors import ThreadDamaged
from ..langgraph_private import (
    Transcript,
    TranscriptEntry,
    TranscriptRef,
    TranscriptWrite,
)
from ..tables import checkpoints

_WHERE = "WHERE thread_id = ? AND checkpoint_ns = ? AND transcript_id = ?"

Fork = tuple[str | None, int | None]


class TranscriptIncomplete(ThreadDamaged, ValueError):
    """A pointer reaches past the stored entries, for which LangGraph expects a `ValueError`."""


class Append(NamedTuple):
    write: TranscriptWrite
    entries: Draft


class _Stored(NamedTuple):
    head: int
    fork: Fork


def prepare(drafter: Drafter, values: Mapping[str, Any]) -> dict[str, Append]:
    """What each channel that holds a transcript adds to it."""
    appends = {}
    for channel, value in values.items():
        if isinstance(value, TranscriptRef):
            value = TranscriptWrite(value.transcript_id, value.head, value.head)
        if isinstance(value, TranscriptWrite):
            ids = [entry.message_id for entry in value.entries]
            _require(
                value, all(isinstance(i, str) and i for i in ids), "an entry has no message id"
            )
            entries = {"ids": ids, "values": [entry.value for entry in value.entries]}
            appends[channel] = Append(value, drafter.value(entries))
    return appends


def pointer(write: TranscriptWrite) -> TranscriptRef:
    return TranscriptRef(write.transcript_id, write.head)


def store(
    thread: OpenThread,
    key: checkpoints.Key,
    parent_id: str | None,
    appends: Mapping[str, Append],
    versioned: Collection[str],
) -> None:
    """Check and store the appends of the checkpoint `key`, before its own row."""
    ns = key.checkpoint_ns
    if (replayed := _pointers(thread, ns, key.checkpoint_id)) is not None:
        for channel, (write, _) in appends.items():
            _check_replay(thread, ns, write, replayed.get(channel))
        return

    inherited = dict((_pointers(thread, ns, parent_id) or {}).values())
    before = {w.transcript_id: _stored(thread, ns, w.transcript_id) for w, _ in appends.values()}
    if len(before) < len(appends):
        raise InvalidInput("Two channels of one checkpoint write the same transcript.")
    for channel, (write, entries) in appends.items():
        stored = before[write.transcript_id]
        _check(write, stored, inherited, versioned=channel in versioned)
        if write.entries or stored is None:
            fork = stored.fork if stored else (write.parent_transcript_id, write.fork_seq)
            thread.tx.execute(
                "INSERT INTO checkpoint_transcripts (thread_id, checkpoint_ns, transcript_id, head,"
                " base, parent_transcript_id, fork_seq, type, value)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (thread.id, ns, *pointer(write), write.base, *fork, *thread.encode(entries)),
            )


def _check(
    write: TranscriptWrite, stored: _Stored | None, inherited: dict[str, int], *, versioned: bool
) -> None:
    """`inherited` has the head of each transcript that the parent checkpoint points at."""
    parent, fork_seq = write.parent_transcript_id, write.fork_seq
    _require(write, (parent is None) == (fork_seq is None), "a fork needs a parent and a fork_seq")
    if stored:
        _require(write, parent is None or (parent, fork_seq) == stored.fork, "its fork point moved")
    if not versioned:
        carried = stored and not write.entries and 0 <= write.base == write.head <= stored.head
        _require(write, carried, "a channel with no new version may only point at stored entries")
        return
    if stored:
        follows = inherited.get(write.transcript_id) == write.base
        _require(write, follows, "its base is not where the parent checkpoint points")
    else:
        _require(write, write.base == (fork_seq or 0), "it must begin at its fork_seq, or at 0")
        shared = parent is None or 0 <= write.base <= inherited.get(parent, -1)
        _require(write, shared, "it forks from entries that the parent checkpoint does not hold")
    seqs = [entry.seq - write.base for entry in write.entries]
    in_order = write.head == write.base + len(seqs) and seqs == list(range(1, len(seqs) + 1))
    _require(write, in_order, "its entries must run from base + 1 to head")
    if stored and write.entries and stored.head > write.base:
        raise _conflict(write)


def _check_replay(
    thread: OpenThread, ns: str, write: TranscriptWrite, saved: TranscriptRef | None
) -> None:
    _require(write, saved == pointer(write), "a repeated put must keep its pointer")
    if write.entries:
        held = {entry.seq: entry.message_id for entry in read(thread, ns, pointer(write)).entries}
        if any(held.get(entry.seq) != entry.message_id for entry in write.entries):
            raise _conflict(write)


def _require(write: TranscriptWrite, holds: object, otherwise: str) -> None:
    if not holds:
        raise InvalidInput(f"The transcript {write.transcript_id!r} was refused: {otherwise}.")


def _conflict(write: TranscriptWrite) -> TranscriptConflictError:
    return TranscriptConflictError(
        f"The transcript {write.transcript_id!r} already has other entries after {write.base}."
    )


def _pointers(thread: OpenThread, ns: str, id_: str | None) -> dict[str, TranscriptRef] | None:
    row = checkpoints.find(thread.tx, thread.id, ns, id_) if id_ else None
    return thread.outline(row.type, row.checkpoint).pointers() if row else None


def _stored(thread: OpenThread, ns: str, transcript_id: str) -> _Stored | None:
    row = thread.tx.execute(
        f"SELECT head, parent_transcript_id, fork_seq FROM checkpoint_transcripts {_WHERE}"
        " ORDER BY head DESC LIMIT 1",
        (thread.id, ns, transcript_id),
    ).fetchone()
    return None if row is None else _Stored(row[0], (row[1], row[2]))


def _lineage(thread: OpenThread, ns: str, ref: TranscriptRef) -> dict[str, tuple[int, _Stored]]:
    """The transcript and then those it forked from, each with the last entry that `ref` takes."""
    lineage: dict[str, tuple[int, _Stored]] = {}
    transcript_id: str | None = ref.transcript_id
    head = ref.head
    while transcript_id and transcript_id not in lineage:
        if (stored := _stored(thread, ns, transcript_id)) is None:
            break
        lineage[transcript_id] = head, stored
        transcript_id, head = stored.fork[0], min(head, stored.fork[1] or 0)
    return lineage


def read(thread: OpenThread, ns: str, ref: TranscriptRef) -> Transcript:
    entries: list[TranscriptEntry] = []
    later = False
    for transcript_id, (head, stored) in reversed(_lineage(thread, ns, ref).items()):
        later = stored.head > max(ref.head, stored.fork[1] or 0)
        rows = thread.tx.execute(
            f"SELECT base, type, value FROM checkpoint_transcripts {_WHERE} AND base < ?"
            " ORDER BY head",
            (thread.id, ns, transcript_id, head),
        ).fetchall()
        for row, append in zip(rows, thread.values([row[1:] for row in rows]), strict=True):
            seqs = range(row[0] + 1, head + 1)
            entries += map(TranscriptEntry, seqs, append["ids"], append["values"])
    if len(entries) != ref.head:
        raise TranscriptIncomplete(
            f"The thread {thread.id!r} has {len(entries)} of the {ref.head} entries of its "
            f"transcript {ref.transcript_id!r}. Restore a backup, or delete the thread."
        )
    return Transcript(ref.transcript_id, entries, later)


def inlined(thread: OpenThread, ns: str, checkpoint: dict[str, Any]) -> dict[str, Any]:
    """The checkpoint with lists in place of pointers, for readers that have no transcripts."""
    values = {
        channel: [entry.value for entry in read(thread, ns, value).entries]
        if isinstance(value, TranscriptRef)
        else value
        for channel, value in checkpoint["channel_values"].items()
    }
    return checkpoint | {"channel_values": values}


def drop_unreachable(thread: OpenThread) -> None:
    """Delete the appends that no remaining checkpoint points at or through."""
    tx = thread.tx
    existing = tx.execute(
        "SELECT DISTINCT checkpoint_ns, transcript_id FROM checkpoint_transcripts"
        " WHERE thread_id = ?",
        (thread.id,),
    ).fetchall()
    if not existing:
        return
    rows = tx.execute(
        "SELECT checkpoint_ns, type, checkpoint FROM checkpoints WHERE thread_id = ?", (thread.id,)
    )
    pointed = _furthest(
        (ns, *ref) for ns, *typed in rows for ref in thread.outline(*typed).pointers().values()
    )
    needed = _furthest(
        (ns, ancestor, head)
        for (ns, transcript_id), furthest in pointed.items()
        for ancestor, (head, _) in _lineage(
            thread, ns, TranscriptRef(transcript_id, furthest)
        ).items()
    )
    for ns, transcript_id in existing:
        sql, params = f"DELETE FROM checkpoint_transcripts {_WHERE}", [thread.id, ns, transcript_id]
        if (ns, transcript_id) in needed:
            # The first row stays in any case, because it holds the fork point.
            sql += " AND base >= ? AND head > (SELECT MIN(head) FROM checkpoint_transcripts"
            sql += f" {_WHERE})"
            params += [needed[ns, transcript_id], *params]
        tx.execute(sql, params)


def _furthest(pointers: Iterable[tuple[str, str, int]]) -> dict[tuple[str, str], int]:
    return {(ns, transcript_id): head for ns, transcript_id, head in sorted(pointers)}
