"""The table `user_sources`: every turn in which a memory was said."""

from collections import defaultdict
from collections.abc import Iterable

from agent_memory import Transaction
from agent_memory.sql import for_rows

from ..results import Source


def add(tx: Transaction, user_id: str, memory_id: str, sources: Iterable[Source]) -> None:
    for_rows(
        tx,
        "INSERT INTO user_sources (user_id, memory_id, session_id, turn_id, source_by) VALUES {}"
        " ON CONFLICT DO NOTHING",
        "(?, ?, ?, ?, ?)",
        [
            (user_id, memory_id, s.session_id, s.turn_id or "", s.by)
            for s in sources
            if s.session_id
        ],
    )


def of_memory(tx: Transaction, user_id: str, memory_id: str) -> list[Source]:
    return _select(tx, user_id, "memory_id = ?", memory_id)[memory_id]


def of_session(tx: Transaction, user_id: str, session_id: str) -> dict[str, list[Source]]:
    return _select(tx, user_id, "session_id = ?", session_id)


def everything(tx: Transaction, user_id: str) -> dict[str, list[Source]]:
    return _select(tx, user_id, "1 = 1")


def _select(tx: Transaction, user_id: str, rest: str, *params: str) -> dict[str, list[Source]]:
    found = defaultdict(list)
    rows = tx.execute(
        "SELECT memory_id, session_id, turn_id, source_by FROM user_sources"
        f" WHERE user_id = ? AND {rest}",
        (user_id, *params),
    )
    for memory_id, session_id, turn_id, by in sorted(rows):
        found[memory_id].append(Source(by, session_id, turn_id or None))
    return found


def users_of(tx: Transaction, session_id: str) -> set[str]:
    sql = "SELECT DISTINCT user_id FROM user_sources WHERE session_id = ?"
    return {user_id for (user_id,) in tx.execute(sql, (session_id,))}


def drop_session(tx: Transaction, user_id: str, session_id: str) -> list[str]:
    """Forget that anything was said in this session. Returns the memories left with no source."""
    said = of_session(tx, user_id, session_id)
    sql = "DELETE FROM user_sources WHERE user_id = ? AND session_id = ?"
    tx.execute(sql, (user_id, session_id))
    orphans = []
    for memory_id in said:
        others = of_memory(tx, user_id, memory_id)
        row = "user_id = ? AND id = ?", (user_id, memory_id)
        alone = tx.execute(f"SELECT stands_alone FROM user_memories WHERE {row[0]}", row[1])
        if not others and not alone.fetchone()[0]:
            orphans.append(memory_id)
            continue
        first = others[0] if others else Source("api")
        tx.execute(
            "UPDATE user_memories SET source_by = ?, source_session = ?, source_turn = ?"
            f" WHERE {row[0]} AND source_session = ?",
            (first.by, first.session_id, first.turn_id, *row[1], session_id),
        )
    return orphans
