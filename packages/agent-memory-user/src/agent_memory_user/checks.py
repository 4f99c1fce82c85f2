"""Counts and checks across all users."""

from typing import Any

from agent_memory import Transaction, clock

from .memories.table import CURRENT
from .service import UserMemoryService


def counts(tx: Transaction) -> dict[str, int]:
    return {
        "users_count": _count(
            tx, "(SELECT user_id FROM user_profiles UNION SELECT user_id FROM user_memories) AS u"
        ),
        "memories_count": _count(tx, f"user_memories WHERE {CURRENT}", clock.now_micros()),
        "turns_count": _count(tx, "user_turns"),
    }


def problems(tx: Transaction, service: UserMemoryService) -> list[str]:
    """What only a change from outside can cause."""
    found = [
        f"{table} has {rows:,} rows, but its search index has {documents:,}."
        for table, index in (
            ("user_memories", service.memory_index),
            ("user_turns", service.turn_index),
        )
        if (rows := _count(tx, table)) != (documents := index.count(tx))
    ]
    if rivals := _count(
        tx,
        "(SELECT 1 FROM user_memories WHERE memory_key IS NOT NULL AND superseded_at IS NULL"
        " GROUP BY user_id, memory_key HAVING COUNT(*) > 1) AS k",
    ):
        found.append(f"In user_memories, {rivals:,} keys have more than one current memory.")
    if orphans := _count(
        tx,
        "user_turns t WHERE NOT EXISTS (SELECT 1 FROM user_profiles p WHERE p.user_id = t.user_id)",
    ):
        found.append(f"In user_turns, {orphans:,} turns belong to users with no profile.")
    remedy = "Restore a backup, or move the users to a new database: export-user, import-user."
    return [f"{problem} {remedy}" for problem in found]


def _count(tx: Transaction, source: str, *params: Any) -> int:
    count: int = tx.execute(f"SELECT COUNT(*) FROM {source}", params).fetchone()[0]
    return count
