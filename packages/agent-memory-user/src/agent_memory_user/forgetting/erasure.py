"""Deleting more than one record: a user, a thread, and turns that have expired."""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import groupby
from operator import itemgetter

from agent_memory import Event, Transaction, clock

from .. import tables
from ..service import UserMemoryService
from ..tables import additions, documents, forgotten, memories, proposals, turns
from ..tables.scope import owner
from ..tables.withheld import Span
from . import lasting
from .search import Search, search_of
from .taking_back import take_back
from .withdrawal import Withdrawal

SWEEP_BATCH = 2000

Searches = dict[str, Search]
"""By the id of their user."""

_COUNTED = ("user_profiles", "user_memories", "user_turns")
"""The tables of what a user would call their records. The others only describe those."""

_OF_A_SESSION = (
    "user_sessions",
    "user_sources",
    "user_additions",
    "user_forgotten",
    "user_recalls",
)


def user(tx: Transaction, service: UserMemoryService, user_id: str, keeping: str = "") -> int:
    """Empty the user's rows of every table, but for one that it is `keeping`."""
    service.accesses.drop(user_id)
    proposals.withdraw_all(tx, user_id)
    additions.delete(tx, user_id, additions.select(tx, user_id, "1 = 1"))
    counts = {
        table: tx.execute(f"DELETE FROM {table} WHERE user_id = ?", (user_id,)).rowcount
        for table in reversed(tables.NAMES)
        if table not in ("user_quotes", keeping)
    }
    additions.take_out_all(tx, user_id)
    return sum(counts[table] for table in _COUNTED)


def clear(tx: Transaction, service: UserMemoryService, user_id: str) -> None:
    """As `user`, but the user's threads go on, so their messages must not be recorded again."""
    said = sorted((each.turn for each in turns.everything(tx, user_id)), key=lambda x: x.session_id)
    for session_id, own in groupby(said, lambda turn: turn.session_id):
        forgotten.add(tx, user_id, session_id, own)
    documents.delete_turns(tx, service.turn_index, user_id, [turn.id for turn in said])
    known = [entry.id for entry in memories.everything(tx, user_id)]
    service.memory_index.delete(tx, user_id, *known)
    for memory_id in known:
        service.db.announce(tx, Event("memory_forgotten", user_id, memory_id))
    user(tx, service, user_id, keeping="user_forgotten")
    lasting.add(tx, user_id, [[lasting.CLEARED, ""]])


def again(tx: Transaction, service: UserMemoryService, user_id: str, notes: Sequence[str]) -> None:
    """Forget in a backup what the user has had forgotten since."""
    done = [json.loads(note) for note in notes]
    if any(what == lasting.CLEARED for what, *_ in done):
        clear(tx, service, user_id)
        return
    plan, ids = _withdrawal(tx, service, user_id), {each[1] for each in done}
    said, known = turns.by_id(tx, owner(user_id), ids), memories.by_id(tx, owner(user_id), ids)
    for what, record_id, *span in done:
        if what == lasting.DELETED_TURN and record_id in said:
            plan.forget_turn([said[record_id]])
        elif what == lasting.WITHHELD and record_id in said:
            plan.hidden.spans[record_id].add(Span(*span))
        elif what == lasting.DELETED_MEMORY and record_id in known:
            plan.forget(known[record_id])
        elif what == lasting.ENDED and record_id in known:
            plan.end(known[record_id])
    take_back(service, plan.without_summary())


def rehearse_thread(
    tx: Transaction, service: UserMemoryService, thread_id: str, user_id: str | None
) -> Searches:
    searches = {each: search_of(service, each) for each in _users_of(tx, thread_id, user_id)}
    for search in searches.values():
        _unsaid_thread(tx, search, thread_id)
    return searches


def thread(
    tx: Transaction,
    service: UserMemoryService,
    thread_id: str,
    user_id: str | None,
    repeated_in: set[str],
    rehearsed: Searches,
) -> int:
    """Its turns, its additions, and the memories that have no other source."""
    count = 0
    for each in _users_of(tx, thread_id, user_id):
        plan = _unsaid_thread(tx, rehearsed.get(each) or search_of(service, each), thread_id)
        repeated_in |= plan.repeated_in()
        count += take_back(service, plan)
        _drop_the_rest(tx, each, thread_id)
    return count


def _unsaid_thread(tx: Transaction, search: Search, thread_id: str) -> Withdrawal:
    gone = turns.all_of(tx, search.user_id, thread_id)
    plan = Withdrawal(tx, search).unsay(gone, thread_id)
    plan.hidden.echoes_of(gone)
    return plan.without_summary() if gone or plan.unsourced else plan


def thread_deleted(
    tx: Transaction,
    service: UserMemoryService,
    thread_id: str,
    user_id: str | None,
    rehearsed: Searches,
) -> None:
    """Its turns and its additions. Its memories stay, unless a setting says otherwise."""
    if service.settings.erase_deleted_threads:
        thread(tx, service, thread_id, user_id, set(), rehearsed)
        return
    for each in _users_of(tx, thread_id, user_id):
        if gone := turns.all_of(tx, each, thread_id):
            take_back(service, _withdrawal(tx, service, each).delete(gone).without_summary())
        _drop_the_rest(tx, each, thread_id)


def _withdrawal(tx: Transaction, service: UserMemoryService, user_id: str) -> Withdrawal:
    return Withdrawal(tx, search_of(service, user_id))


def _users_of(tx: Transaction, thread_id: str, user_id: str | None) -> list[str]:
    sql = " UNION ".join(f"SELECT user_id FROM {x} WHERE session_id = ?" for x in _OF_A_SESSION)
    users = {each for (each,) in tx.execute(sql, [thread_id] * len(_OF_A_SESSION))}
    return sorted(users if user_id is None else users & {user_id})


def _drop_the_rest(tx: Transaction, user_id: str, thread_id: str) -> None:
    additions.delete(tx, user_id, additions.select(tx, user_id, "session_id = ?", thread_id))
    additions.take_out(tx, user_id, [additions.OTHER_PLUGINS])
    for table in ("user_forgotten", "user_recalls"):
        sql = f"DELETE FROM {table} WHERE user_id = ? AND session_id = ?"
        tx.execute(sql, (user_id, thread_id))


def expired_turns(tx: Transaction, service: UserMemoryService, now: datetime) -> int:
    """Delete one batch of turns and additions past `turn_ttl_days`, and count the turns."""
    if not (days := service.settings.turn_ttl_days):
        return 0
    params = clock.micros(now - timedelta(days=days)), SWEEP_BATCH
    old = tx.execute(
        "SELECT user_id, id FROM user_turns WHERE said_at < ? LIMIT ?", params
    ).fetchall()
    for user_id, own in groupby(sorted(old), itemgetter(0)):
        gone = turns.by_id(tx, owner(user_id), [row[1] for row in own])
        take_back(service, _withdrawal(tx, service, user_id).delete(gone.values()))
    stale = tx.execute(
        "SELECT user_id, id FROM user_additions WHERE created_at < ? LIMIT ?", params
    ).fetchall()
    for user_id, own in groupby(sorted(stale), itemgetter(0)):
        found = additions.by_id(tx, user_id, [row[1] for row in own])
        additions.delete(tx, user_id, list(found.values()))
    return len(old)
