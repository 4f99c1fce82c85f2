"""Which memories go: the expired, the long unused, and those past a limit."""

from datetime import datetime, timedelta
from itertools import groupby
from operator import itemgetter

from agent_memory import Index, Transaction, clock

from ..forgetting.erasure import SWEEP_BATCH as SWEEP_BATCH
from ..inputs import MANY
from ..results import MemoryEntry
from ..settings import UserMemorySettings
from ..tables import memories
from ..tables.scope import owner

_LAST_USE = "COALESCE(last_accessed, created_at)"


def evict(
    tx: Transaction,
    index: Index,
    user_id: str,
    cap: int | None,
    *,
    newcomer: str = "",
    most: int = MANY,
) -> list[str]:
    """Delete a user's least valued memories past `cap`, and return their ids.

    The `newcomer` has had no chance to be used, so only its importance counts against it.
    """
    if cap is None:
        return []
    current = "FROM user_memories WHERE user_id = ? AND superseded_at IS NULL"
    (count,) = tx.execute(f"SELECT COUNT(*) {current}", (user_id,)).fetchone()
    if count <= cap:
        return []
    rows = tx.execute(
        f"SELECT id {current} ORDER BY CASE WHEN {memories.UNEXPIRED} THEN 1 ELSE 0 END,"
        f" importance, CASE WHEN id = ? THEN 1 ELSE 0 END, access_count, {_LAST_USE}, id LIMIT ?",
        (user_id, clock.now_micros(), newcomer, min(count - cap, most)),
    ).fetchall()
    ids = [id_ for (id_,) in rows]
    memories.delete(tx, index, user_id, ids)
    return ids


def trim_versions(
    tx: Transaction, index: Index, user_id: str, entry: MemoryEntry, most: int | None
) -> int:
    """Delete the oldest versions of a memory past `most`, and count them. Only ended ones go."""
    if most is None:
        return 0
    now, excess = clock.now(), memories.versions(tx, user_id, entry)[:-most]
    ended = [old.id for old in excess if old.superseded_at and old.superseded_at <= now]
    return memories.delete(tx, index, user_id, ended)


def _long_histories(tx: Transaction, most: int, limit: int) -> list[tuple[str, str]]:
    """A user and a memory's id for each memory with more versions than `most`."""
    return tx.execute(
        "SELECT user_id, MAX(id) FROM user_memories WHERE memory_key IS NOT NULL"
        " GROUP BY user_id, agent, memory_key HAVING COUNT(*) > ?"
        " UNION ALL SELECT user_id, version_of FROM user_memories WHERE version_of IS NOT NULL"
        " GROUP BY user_id, version_of HAVING COUNT(*) >= ? LIMIT ?",
        (most, most, limit),
    ).fetchall()


def sweep(tx: Transaction, index: Index, settings: UserMemorySettings, now: datetime) -> int:
    """Delete one batch, and count it."""

    def drop(condition: str, *params: object) -> int:
        rows = tx.execute(
            f"SELECT user_id, id FROM user_memories WHERE {condition} LIMIT ?",
            (*params, SWEEP_BATCH - gone),
        ).fetchall()
        return sum(
            memories.delete(tx, index, user_id, [id_ for _, id_ in own])
            for user_id, own in groupby(sorted(rows), itemgetter(0))
        )

    gone = 0
    gone += drop("expires_at <= ?", clock.micros(now))
    if threshold := settings.auto_cleanup_threshold:
        idle_since = clock.micros(now - timedelta(days=settings.auto_cleanup_days))
        gone += drop(f"importance < ? AND {_LAST_USE} < ?", threshold, idle_since)
    if cap := settings.max_memories_per_user:
        # The limit may have been lowered, or passed by `import_user`.
        crowded = tx.execute(
            "SELECT user_id FROM user_memories WHERE superseded_at IS NULL"
            " GROUP BY user_id HAVING COUNT(*) > ? LIMIT ?",
            (cap, SWEEP_BATCH - gone),
        ).fetchall()
        for (user_id,) in crowded:
            if gone < SWEEP_BATCH:
                gone += len(evict(tx, index, user_id, cap, most=SWEEP_BATCH - gone))
    if most := settings.max_versions:
        for user_id, memory_id in _long_histories(tx, most, SWEEP_BATCH):
            if gone < SWEEP_BATCH and (entry := memories.get(tx, owner(user_id), memory_id)):
                gone += trim_versions(tx, index, user_id, entry, most)
    return gone
