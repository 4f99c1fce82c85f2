"""What only an operator asks of the tables: counts, places and changes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from agent_memory import Transaction, clock
from agent_memory.sql import chunks, marks

from . import additions, memories
from .scope import owner
from .turns import USER, Stored, select

_SHOWN = "user_id = ? AND session_id = ? AND said_at >= ? AND repeated = 0"
"""The turns of one conversation, each message once."""

_RECENT_TURNS = 200
_RECENT_SESSIONS = 5


@dataclass(frozen=True)
class Overview:
    """How much is known of one user."""

    user_id: str
    name: str | None
    memories: int
    sessions: int
    turns: int
    last_active: datetime | None
    """The time of their latest turn or memory."""


@dataclass(frozen=True)
class Extent:
    """What one user has in one conversation."""

    user_id: str
    turns: int
    memories_only_here: int
    memories_also_elsewhere: int


@dataclass(frozen=True)
class Correction:
    """A change of a memory's content."""

    before: str
    at: datetime
    by: str | None
    """`api` or `tool`. `None` if it was made before that was stored."""


@dataclass(frozen=True)
class Proposal:
    """A user's memory that waits for a shared id to accept or refuse it."""

    id: str
    user_id: str
    shared_id: str
    content: str
    at: datetime


def of_users(tx: Transaction, user_ids: Sequence[str]) -> list[Overview]:
    def by_user(columns: str, table: str, rest: str = "", *params: Any) -> dict[str, Any]:
        sql = f"SELECT user_id, {columns} FROM {table} WHERE user_id IN ({marks(user_ids)}) {rest}"
        return {user_id: row for user_id, *row in tx.execute(sql, (*user_ids, *params))}

    (true, times), each = memories.true_at(), "GROUP BY user_id"
    named = by_user("name", "user_profiles")
    learned = by_user("COUNT(*), MAX(created_at)", "user_memories", f"AND {true} {each}", *times)
    latest = "SELECT MAX(updated_at) FROM user_sessions WHERE user_id = s.user_id"  # By an index.
    spoken = by_user(f"COUNT(*), SUM(turn_count), ({latest})", "user_sessions AS s", each)

    def overview(user_id: str) -> Overview:
        (name,) = named.get(user_id, [None])
        known, learned_at = learned.get(user_id, (0, None))
        count, turns, spoke_at = spoken.get(user_id, (0, 0, None))
        last = max(filter(None, (learned_at, spoke_at)), default=None)
        return Overview(user_id, name, known, count, int(turns), clock.moment(last))

    return list(map(overview, user_ids))


def agents(tx: Transaction, user_id: str) -> list[str]:
    """Those that have memories of the user, or took part in their latest conversations."""
    # Conversation by conversation, which is an order that the indexes give.
    recent = (
        "SELECT agent FROM user_sessions AS s CROSS JOIN user_turns AS t WHERE s.user_id = ?"
        " AND t.user_id = s.user_id AND t.session_id = s.session_id ORDER BY updated_at DESC,"
        " last_ordinal DESC, s.session_id DESC, said_at DESC, ordinal DESC"
    )
    rows = tx.execute(
        "SELECT agent FROM user_memories WHERE user_id = ? AND agent <> '' UNION SELECT agent FROM"
        f" ({recent} LIMIT {_RECENT_TURNS}) AS recent WHERE agent <> ''",
        (user_id, user_id),
    )
    return sorted(agent for (agent,) in rows)


def shared_ids(tx: Transaction, user_id: str) -> list[str]:
    latest = "SELECT session_id FROM user_sessions WHERE user_id = ? ORDER BY updated_at DESC"
    rest = f"parent IS NULL AND session_id IN ({latest} LIMIT {_RECENT_SESSIONS})"
    first = additions.select(tx, user_id, rest, user_id)
    return sorted({line.owner for each in first for line in each.system + each.block if line.owner})


def first_lines(tx: Transaction, owners: Mapping[str, str], since: int) -> dict[str, str]:
    sql = (
        f"SELECT speaker, substr(body, 1, 1000) FROM user_turns WHERE {_SHOWN}"
        " ORDER BY said_at, ordinal LIMIT 3"
    )
    found = {}
    for session_id, user_id in owners.items():
        if first := tx.execute(sql, (user_id, session_id, since)).fetchall():
            _, text = min(first, key=lambda row: row[0] != USER)  # A greeting tells nothing.
            found[session_id] = text.strip().partition("\n")[0][:120]
    return found


def page(
    tx: Transaction, user_id: str, session_id: str, since: int, limit: int, offset: int
) -> list[Stored]:
    """Its first turn is found in the index alone, which passes over the earlier ones sooner."""
    order = "ORDER BY said_at, ordinal"
    first = f"SELECT said_at, ordinal FROM user_turns WHERE {_SHOWN} {order} LIMIT 1 OFFSET ?"
    rest = f"session_id = ? AND repeated = 0 AND (said_at, ordinal) >= ({first}) {order} LIMIT ?"
    return select(tx, owner(user_id), rest, session_id, user_id, session_id, since, offset, limit)


def position(
    tx: Transaction, user_id: str, session_id: str, turn_id: str | None, since: int
) -> int | None:
    """How many turns stand before this one or, if it is a repeat, before its first record."""
    own, counted = (user_id, session_id, since), f"SELECT COUNT(*) FROM user_turns WHERE {_SHOWN}"
    if turn_id is None:
        (total,) = tx.execute(counted, own).fetchone()
        return total - 1 if total else None
    turn = tx.execute(
        "SELECT said_at, ordinal, body FROM user_turns"
        " WHERE user_id = ? AND session_id = ? AND said_at >= ? AND id = ?",
        (*own, turn_id),
    ).fetchone()
    if turn is None:
        return None
    first = tx.execute(
        f"SELECT said_at, ordinal FROM user_turns WHERE {_SHOWN} AND (said_at, ordinal) <= (?, ?)"
        " AND body = ? ORDER BY said_at DESC, ordinal DESC LIMIT 1",
        (*own, *turn),
    ).fetchone()
    before = tx.execute(f"{counted} AND (said_at, ordinal) < (?, ?)", (*own, *(first or turn[:2])))
    count: int = before.fetchone()[0]
    return count


def extents(tx: Transaction, session_id: str, turn_id: str | None) -> list[Extent]:
    sql = "SELECT user_id, turn_count FROM user_sessions WHERE session_id = ?"
    turns = dict(tx.execute(sql, (session_id,)).fetchall())
    here, place = "{0}.session_id = ?", [session_id]
    if turn_id is not None:
        here, place = here + " AND {0}.turn_id = ?", [session_id, turn_id]
    taught = tx.execute(
        "SELECT DISTINCT m.user_id, m.id, stands_alone = 1 OR EXISTS (SELECT 1 FROM user_sources o"
        f" WHERE o.user_id = m.user_id AND o.memory_id = m.id AND NOT ({here.format('o')}))"
        f" FROM user_sources s CROSS JOIN user_memories m WHERE {here.format('s')}"
        " AND m.user_id = s.user_id AND m.id = s.memory_id AND corrected = 0",
        place * 2,
    ).fetchall()
    stay: dict[str, list[bool]] = defaultdict(list)
    for user_id, _, elsewhere in taught:
        stay[user_id].append(bool(elsewhere))
    return [
        Extent(user, turns.get(user, 0), stay[user].count(False), stay[user].count(True))
        for user in sorted({*turns, *stay})
    ]


def proposals(tx: Transaction) -> list[Proposal]:
    true, times = memories.true_at()
    rows = tx.execute(
        "SELECT created_at, id, user_id, proposed_to, content FROM user_memories"
        f" WHERE proposed_to IS NOT NULL AND {true}",
        times,
    )
    return [
        Proposal(id_, user_id, shared_id, content, clock.moment(at))
        for at, id_, user_id, shared_id, content in sorted(rows)
    ]


def corrections(
    tx: Transaction, user_id: str, memory_ids: Iterable[str]
) -> dict[str, list[Correction]]:
    found = defaultdict(list)
    for some in chunks(memory_ids):
        # With no subquery SQLite would rather read all of the user's rows than use the index.
        rows = tx.execute(
            "SELECT superseded_at, version_of, content, ended_by FROM user_memories"
            " WHERE user_id = ? AND corrected = 1 AND id IN (SELECT id FROM user_memories"
            f" WHERE user_id = ? AND version_of IN ({marks(some)})) ORDER BY superseded_at",
            (user_id, user_id, *some),
        )
        for at, memory_id, before, by in rows:
            found[memory_id].append(Correction(before, clock.moment(at), by))
    return dict(found)
