"""The turns that wait for the extractor, and the table `user_queues`: when, and by whom.

A turn waits while its column `queued_at` is set, so whatever deletes it also takes it off the
queue. One holder at a time learns for a user. Its hold lapses unless it is renewed, and what it
learned counts only if it still holds the queue in the write that takes the turns off.
"""

from collections.abc import Iterable
from datetime import timedelta
from itertools import pairwise
from typing import NamedTuple

from agent_memory import Transaction, clock
from agent_memory.sql import chunks, marks

from . import turns
from .scope import Scope, owner
from .turns import Stored

ENOUGH = 10
"""This many turns are learned without waiting for more."""

SHORTEST_QUIET, LONGEST_QUIET = 30.0, 900.0
HOLD = 10.0
"""Seconds for which a holder that has died keeps the others out."""

LIVE = timedelta(minutes=10)
"""A turn that was recorded later than this after it was said comes from an import."""

_WAITING = "queued_at IS NOT NULL"
_LIVE = f"queued_at - said_at < {LIVE // timedelta(microseconds=1)}"
_IN_ORDER = "ORDER BY said_at, ordinal"
_FREE = "held_until NOT BETWEEN ? AND ?"
_LONGEST_HOLD = 120.0
"""A hold that runs longer was taken by a clock that has since been set back."""

_SECOND = 1_000_000


class Backlog(NamedTuple):
    turns: int
    seconds: int
    """How long the oldest has waited."""


def add(tx: Transaction, user_id: str, turn_ids: Iterable[str]) -> None:
    """Queue those of these turns that the extractor has not read."""
    _update(tx, user_id, turn_ids, f"queued_at = {clock.now_micros()}")
    schedule(tx, user_id)


def add_unread(tx: Transaction, user_id: str, speaker: str) -> None:
    """Queue all that the speaker ever said which the extractor has not read."""
    tx.execute(
        "UPDATE user_turns SET queued_at = ?"
        " WHERE user_id = ? AND speaker = ? AND extracted = 0 AND queued_at IS NULL",
        (clock.now_micros(), user_id, speaker),
    )
    schedule(tx, user_id)


def remove(tx: Transaction, user_id: str, turn_ids: Iterable[str], *, extracted: bool) -> None:
    _update(tx, user_id, turn_ids, f"queued_at = NULL, extracted = {int(extracted)}")
    schedule(tx, user_id)


def _update(tx: Transaction, user_id: str, turn_ids: Iterable[str], change: str) -> None:
    for some in chunks(turn_ids):
        where = f"user_id = ? AND extracted = 0 AND id IN ({marks(some)})"
        tx.execute(f"UPDATE user_turns SET {change} WHERE {where}", (user_id, *some))


def schedule(tx: Transaction, user_id: str) -> None:
    """Work out when the user's turns are due. A pause after a failure is not cut short."""
    waiting = latest(tx, owner(user_id), ENOUGH)
    if not waiting:
        tx.execute("DELETE FROM user_queues WHERE user_id = ?", (user_id,))
        return
    wait = 0 if len(waiting) >= ENOUGH else _quiet(tx, user_id, waiting[-1].turn.session_id)
    tx.execute(
        "INSERT INTO user_queues AS q (user_id, due_at) VALUES (?, ?)"
        " ON CONFLICT (user_id) DO UPDATE SET due_at = excluded.due_at WHERE q.failures = 0",
        (user_id, _in(wait)),
    )


def mend(tx: Transaction, user_id: str) -> None:
    """Make again the user's row of `user_queues`, if it was lost to a change from outside."""
    sql = "INSERT INTO user_queues (user_id, due_at) SELECT user_id, 0 FROM user_turns"
    tx.execute(f"{sql} WHERE user_id = ? AND {_WAITING} LIMIT 1 ON CONFLICT DO NOTHING", (user_id,))


def _quiet(tx: Transaction, user_id: str, session_id: str) -> float:
    """The seconds of silence that end a conversation: a slow writer's pauses do not."""
    rows = tx.execute(
        "SELECT said_at FROM user_turns WHERE user_id = ? AND session_id = ?"
        " ORDER BY said_at DESC LIMIT 40",
        (user_id, session_id),
    )
    gaps = [(later - earlier) / _SECOND for (later,), (earlier,) in pairwise(rows.fetchall())]
    longest = max((gap for gap in gaps if gap < LONGEST_QUIET), default=0)
    return min(max(SHORTEST_QUIET, 4 * longest), LONGEST_QUIET)


def _in(seconds: float) -> int:
    return clock.now_micros() + int(seconds * _SECOND)


def first(tx: Transaction, user_id: str, count: int) -> list[Stored]:
    """The oldest turns that wait, all of one scope. Live ones do not wait behind an import."""
    for wanted in (f"{_WAITING} AND {_LIVE}", _WAITING):
        if found := turns.select(tx, owner(user_id), f"{wanted} {_IN_ORDER} LIMIT 1"):
            scope = Scope(user_id, found[0].turn.agent)
            rest = f"{wanted} AND agent = ? {_IN_ORDER} LIMIT ?"
            return turns.select(tx, scope, rest, scope.column, count)
    return []


def latest(tx: Transaction, scope: Scope, count: int) -> list[Stored]:
    """The newest turns that wait, oldest first."""
    rest = f"{_WAITING} ORDER BY said_at DESC, ordinal DESC LIMIT ?"
    return turns.select(tx, scope, rest, count)[::-1]


def waiting(tx: Transaction, user_id: str, session_id: str | None = None) -> dict[str, str]:
    """The session of each turn that waits, by its id. With a session: its own, and live ones."""
    where, params = f"user_id = ? AND {_WAITING}", [user_id]
    if session_id is not None:
        where, params = f"{where} AND ({_LIVE} OR session_id = ?)", [user_id, session_id]
    sql = f"SELECT id, session_id FROM user_turns WHERE {where} {_IN_ORDER}"
    return dict(tx.execute(sql, params).fetchall())


def extracted(tx: Transaction, user_id: str) -> list[str]:
    sql = f"SELECT id FROM user_turns WHERE user_id = ? AND extracted = 1 {_IN_ORDER}"
    return [turn_id for (turn_id,) in tx.execute(sql, (user_id,))]


def backlog(tx: Transaction) -> Backlog:
    sql = f"SELECT COUNT(*), MIN(queued_at) FROM user_turns WHERE {_WAITING}"
    count, since = tx.execute(sql).fetchone()
    return Backlog(count, max(0, clock.now_micros() - since) // _SECOND if count else 0)


def counts(tx: Transaction) -> dict[str, int]:
    """How many turns wait, of each user who has any."""
    sql = f"SELECT user_id, COUNT(*) FROM user_turns WHERE {_WAITING} GROUP BY user_id"
    return dict(tx.execute(sql).fetchall())


def soonest(tx: Transaction, count: int) -> dict[str, float]:
    """The users whom nobody is learning for, each with the seconds until they are due."""
    now = clock.now_micros()
    sql = f"SELECT user_id, due_at FROM user_queues WHERE {_FREE} ORDER BY due_at LIMIT ?"
    rows = tx.execute(sql, (now, _in(_LONGEST_HOLD), count))
    return {user_id: (due - now) / _SECOND for user_id, due in rows}


def hold(tx: Transaction, user_id: str, holder: str, *, only_if_due: bool) -> int | None:
    """Take the user's queue, if it is free. Returns how often its first turns have failed."""
    now = clock.now_micros()
    rows = tx.execute(
        "UPDATE user_queues SET holder = ?, held_until = ?"
        f" WHERE user_id = ? AND {_FREE} AND due_at <= ? RETURNING failures",
        (holder, _in(HOLD), user_id, now, _in(_LONGEST_HOLD), now if only_if_due else 2**62),
    ).fetchall()
    return rows[0][0] if rows else None


def renew(tx: Transaction, user_id: str, holder: str) -> None:
    sql = "UPDATE user_queues SET held_until = ? WHERE user_id = ? AND holder = ?"
    tx.execute(sql, (_in(HOLD), user_id, holder))


def release(tx: Transaction, user_id: str, holder: str, failures: int, pause: float = 0) -> bool:
    """Let go of the queue. False if the hold had passed to another."""
    return bool(
        tx.execute(
            "UPDATE user_queues SET holder = NULL, held_until = 0, failures = ?, due_at = ?"
            " WHERE user_id = ? AND holder = ? RETURNING user_id",
            (failures, _in(pause), user_id, holder),
        ).fetchall()
    )
