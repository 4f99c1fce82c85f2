"""Deleting more than one record: a user, a thread, and turns that have expired."""

from datetime import datetime, timedelta
from itertools import groupby
from operator import itemgetter

from agent_memory import Event, Transaction, clock

from .. import schema
from ..memories import change
from ..memories.retention import SWEEP_BATCH
from ..service import UserMemoryService
from ..tables import additions, memories, queue, sources, summary, turns
from ..tables.scope import owner
from . import withholding

_COUNTED = ("user_api_keys", "user_profiles", "user_memories", "user_turns")
"""The tables of what a user would call their records. The others only describe those."""


def user(tx: Transaction, service: UserMemoryService, user_id: str) -> int:
    service.accesses.drop(user_id)
    additions.take_out_all(tx, user_id)
    additions.delete(tx, user_id, additions.select(tx, user_id, "1 = 1"))
    counts = {
        table: tx.execute(f"DELETE FROM {table} WHERE user_id = ?", (user_id,)).rowcount
        for table in ("user_api_keys", *reversed(schema.TABLES))
        if table != "user_quotes"
    }
    return sum(counts[table] for table in _COUNTED)


def thread(tx: Transaction, service: UserMemoryService, thread_id: str, user_id: str | None) -> int:
    """Its turns, its additions, and the memories that have no other source."""
    count = 0
    for each in _users_of(tx, thread_id, user_id):
        orphans = memories.by_id(tx, owner(each), sources.drop_session(tx, each, thread_id))
        for entry in orphans.values():
            change.undo(tx, each, entry)
            service.db.announce(tx, Event("memory_forgotten", each, entry.id))
        count += memories.delete(tx, service.memory_index, each, list(orphans))
        turn_ids = turns.ids_of(tx, each, thread_id)
        count += turns.delete(tx, service.turn_index, each, thread_id, turn_ids)
        _drop_additions(tx, each, thread_id)
        _learn_no_more(tx, each, [])
    return count


def thread_deleted(
    tx: Transaction, service: UserMemoryService, thread_id: str, user_id: str | None
) -> None:
    if service.settings.erase_deleted_threads:
        thread(tx, service, thread_id, user_id)
        return
    for each in _users_of(tx, thread_id, user_id):
        withholding.withhold_session(tx, each, thread_id)
        _drop_additions(tx, each, thread_id)
        _learn_no_more(tx, each, turns.ids_of(tx, each, thread_id))


def _learn_no_more(tx: Transaction, user_id: str, turn_ids: list[str]) -> None:
    queue.remove(tx, user_id, turn_ids, extracted=False)
    summary.drop(tx, user_id)


def _users_of(tx: Transaction, thread_id: str, user_id: str | None) -> list[str]:
    users = set().union(*(table.users_of(tx, thread_id) for table in (turns, sources, additions)))
    return sorted(users if user_id is None else users & {user_id})


def _drop_additions(tx: Transaction, user_id: str, thread_id: str) -> None:
    additions.delete(tx, user_id, additions.select(tx, user_id, "session_id = ?", thread_id))
    additions.take_out(tx, user_id, [additions.OTHER_PLUGINS])


def expired_turns(tx: Transaction, service: UserMemoryService, now: datetime) -> int:
    """Delete one batch of turns and additions past `turn_ttl_days`, and count the turns."""
    if not (days := service.settings.turn_ttl_days):
        return 0
    params = clock.micros(now - timedelta(days=days)), SWEEP_BATCH
    old = tx.execute(
        "SELECT user_id, session_id, id FROM user_turns WHERE said_at < ? LIMIT ?", params
    ).fetchall()
    for (user_id, session_id), own in groupby(sorted(old), itemgetter(0, 1)):
        turns.delete(tx, service.turn_index, user_id, session_id, [row[2] for row in own])
    stale = tx.execute(
        "SELECT user_id, id FROM user_additions WHERE created_at < ? LIMIT ?", params
    ).fetchall()
    for user_id, own in groupby(sorted(stale), itemgetter(0)):
        found = additions.by_id(tx, user_id, [row[1] for row in own])
        additions.delete(tx, user_id, list(found.values()))
    return len(old)
