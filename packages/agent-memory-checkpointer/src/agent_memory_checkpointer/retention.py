"""Removing checkpoints: pruning, rolling runs back and expiry. What is still needed stays."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from agent_memory import Transaction, get_logger
from agent_memory.sql import for_rows

from . import checks
from .channels import deltas, transcripts
from .compact.codec import OpenThread
from .errors import ThreadDamaged
from .leases import ABANDONED_SECONDS
from .tables import checkpoints, metadata, threads

log = get_logger("agent_memory.checkpointer")

_AT_KEY = "WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?"


class _Entry(NamedTuple):
    ns: str
    id: str
    parent_id: str | None
    metadata: bytes | None


def keep_latest(thread: OpenThread) -> None:
    """Remove all but the latest checkpoint of each namespace."""
    entries = _entries(thread)
    latest = {e.ns: e for e in entries if not metadata.is_retired(e.metadata)}
    _keep(thread, entries, latest.values())


def roll_back(thread: OpenThread, run_ids: Collection[str]) -> None:
    """Remove the checkpoints that those runs made."""
    entries = _entries(thread)
    kept = [
        entry
        for entry in entries
        if not metadata.is_retired(entry.metadata)
        and str(metadata.load(thread.id, entry.metadata).get("run_id")) not in run_ids
    ]
    if kept:
        _keep(thread, entries, kept)
        sql = "UPDATE checkpoint_threads SET finished = NULL WHERE thread_id = ?"
        thread.tx.execute(sql, (thread.id,))
    else:
        threads.delete(thread.tx, thread.id)


def threads_of_runs(tx: Transaction, run_ids: Collection[str]) -> set[str]:
    sql = "SELECT thread_id FROM checkpoint_runs WHERE run_id IN ({})"
    return {thread_id for (thread_id,) in for_rows(tx, sql, "?", zip(run_ids))}


def _entries(thread: OpenThread) -> list[_Entry]:
    rows = thread.tx.execute(
        "SELECT checkpoint_ns, checkpoint_id, parent_checkpoint_id, metadata FROM checkpoints"
        " WHERE thread_id = ? ORDER BY checkpoint_ns, checkpoint_id",
        (thread.id,),
    )
    return [_Entry(*row) for row in rows]


def _keep(thread: OpenThread, entries: list[_Entry], kept: Collection[_Entry]) -> None:
    tx = thread.tx
    visible = {(entry.ns, entry.id) for entry in kept}
    needed = set()
    for entry in kept:
        if entry.parent_id and (entry.ns, entry.parent_id) not in visible:
            (row,) = checkpoints.find_many(tx, thread.id, entry.ns, [entry.id])
            needed |= {(entry.ns, ancestor) for ancestor in deltas.lifeline(thread, row)}

    others = [entry for entry in entries if (entry.ns, entry.id) not in visible]
    tx.executemany(
        f"UPDATE checkpoints SET metadata = ? {_AT_KEY}",
        [
            (metadata.retired(thread.id, e.metadata), thread.id, e.ns, e.id)
            for e in others
            if (e.ns, e.id) in needed and not metadata.is_retired(e.metadata)
        ],
    )
    # Only by key: a write may arrive before its checkpoint, and must be there when that does.
    doomed = [(thread.id, e.ns, e.id) for e in others if (e.ns, e.id) not in needed]
    for table in ("checkpoints", "writes"):
        tx.executemany(f"DELETE FROM {table} {_AT_KEY}", doomed)

    tx.execute("DELETE FROM checkpoint_runs WHERE thread_id = ?", (thread.id,))
    remaining = (metadata.load(thread.id, entry.metadata) for entry in kept)
    threads.note_runs(tx, threads.runs_in(thread.id, remaining))
    transcripts.drop_unreachable(thread)
    _drop_uncited_parts(tx, thread.id)


def _drop_uncited_parts(tx: Transaction, thread_id: str) -> None:
    edges = [0, *(edge for interval in checks.cited(tx, thread_id) for edge in interval), 2**62]
    tx.executemany(
        "DELETE FROM checkpoint_parts WHERE thread_id = ? AND seq >= ? AND seq < ?",
        [(thread_id, *gap) for gap in zip(edges[::2], edges[1::2], strict=True)],
    )
    tx.execute(
        "UPDATE checkpoint_threads SET revision = ? WHERE thread_id = ?",
        (threads.new_revision(), thread_id),
    )


def expire(
    tx: Transaction,
    now: float,
    ttl: float,
    most: int,
    open_to_prune: Callable[[threads.ThreadRow], OpenThread] | None,
) -> int:
    """Delete or prune up to `most` threads that nobody holds or has written for `ttl` seconds."""
    unpruned = " AND pruned_at < updated_at" if open_to_prune else ""
    count = 0
    while count < most and (
        idle := threads.select(
            tx,
            f"WHERE updated_at < ?{unpruned} AND held_until < ? AND thread_id NOT IN"
            " (SELECT thread_id FROM checkpoint_holds WHERE expires_at > ?) LIMIT ?",
            (now - ttl, now - ABANDONED_SECONDS, now - ABANDONED_SECONDS, most - count),
        )
    ):
        for thread in idle:
            # The stock saver may have gone on with the thread, and it keeps no row of ours.
            written = threads.written_at(tx, thread.thread_id, "DESC") or 0
            if written >= now - ttl:
                _set_time(tx, thread.thread_id, "updated_at", written)
                continue
            if open_to_prune:
                _prune_if_sound(open_to_prune(thread))
                _set_time(tx, thread.thread_id, "pruned_at", now)
            else:
                threads.delete(tx, thread.thread_id)
            count += 1
    return count


def _set_time(tx: Transaction, thread_id: str, column: str, at: float) -> None:
    tx.execute(f"UPDATE checkpoint_threads SET {column} = ? WHERE thread_id = ?", (at, thread_id))


def _prune_if_sound(thread: OpenThread) -> None:
    """One damaged thread must not stop the sweep, nor lose more than it has."""
    thread.tx.execute("SAVEPOINT prune")
    try:
        keep_latest(thread)
    except ThreadDamaged:
        thread.tx.execute("ROLLBACK TO prune")
        log.warning("damaged_thread_not_pruned", advice="Run `agent-memory doctor`.")
    thread.tx.execute("RELEASE prune")
