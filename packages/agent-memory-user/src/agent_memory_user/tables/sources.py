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


def drop(tx: Transaction, user_id: str, memory_id: str, gone: Iterable[Source]) -> None:
    """Forget that a memory was said in these places. Its first source becomes one that is left."""
    own = "user_id = ? AND memory_id = ? AND session_id = ? AND turn_id = ?"
    rows = [(user_id, memory_id, each.session_id, each.turn_id or "") for each in gone]
    tx.executemany(f"DELETE FROM user_sources WHERE {own}", rows)
    first = next(iter(of_memory(tx, user_id, memory_id)), Source("api"))
    tx.executemany(
        "UPDATE user_memories SET source_by = ?, source_session = ?, source_turn = ?"
        " WHERE user_id = ? AND id = ? AND source_session = ? AND COALESCE(source_turn, '') = ?",
        [(first.by, first.session_id, first.turn_id, *row) for row in rows],
    )
