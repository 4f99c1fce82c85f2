"""Counts and checks across all users."""

from typing import Any

from agent_memory import CheckWarning, Transaction

from .forgetting import older_turns
from .service import UserMemoryService
from .tables import documents, queue
from .tables.memories import true_at

_OVERDUE = 3 * 3600
_SAME_USER = "p.user_id = t.user_id AND"
_LINKS = [
    ("user_sources", "name no memory", f"user_memories p WHERE {_SAME_USER} p.id = t.memory_id"),
    (
        "user_quotes",
        "name no addition",
        f"user_additions p WHERE {_SAME_USER} p.id = t.addition_id",
    ),
    (
        "user_sessions",
        "have no turns",
        f"user_turns p WHERE {_SAME_USER} p.session_id = t.session_id",
    ),
    (
        "user_turns",
        "are in no session",
        f"user_sessions p WHERE {_SAME_USER} p.session_id = t.session_id",
    ),
]


def counts(tx: Transaction) -> dict[str, int]:
    (true, times), backlog = true_at(), queue.backlog(tx)
    return {
        "users_count": _count(
            tx, "(SELECT user_id FROM user_profiles UNION SELECT user_id FROM user_memories) AS u"
        ),
        "memories_count": _count(tx, f"user_memories WHERE {true}", *times),
        "turns_count": _count(tx, "user_turns"),
        "pending_turns_count": backlog.turns,
        "oldest_pending_seconds": backlog.seconds,
    }


def problems(tx: Transaction, service: UserMemoryService) -> list[str]:
    """What only a change from outside can cause."""
    found = documents.count_problems(tx, service.turn_index)
    rows, indexed = _count(tx, "user_memories WHERE corrected = 0"), service.memory_index.count(tx)
    if rows != indexed:
        found.append(f"user_memories has {rows:,} rows, but its search index has {indexed:,}.")
    if unmarked := _count(tx, "user_turns WHERE shown IS NOT NULL AND withheld IS NULL"):
        found.append(f"In user_turns, {unmarked:,} turns do not say why text is withheld.")
    if rivals := _count(
        tx,
        "(SELECT 1 FROM user_memories WHERE memory_key IS NOT NULL AND superseded_at IS NULL"
        " GROUP BY user_id, agent, memory_key HAVING COUNT(*) > 1) AS k",
    ):
        found.append(f"In user_memories, {rivals:,} keys have more than one current memory.")
    if orphans := _count(
        tx,
        "user_turns t WHERE NOT EXISTS (SELECT 1 FROM user_profiles p WHERE p.user_id = t.user_id)",
    ):
        found.append(f"In user_turns, {orphans:,} turns belong to users with no profile.")
    found += [
        f"In {table}, {strays:,} rows {fault}."
        for table, fault, parent in _LINKS
        if (strays := _count(tx, f"{table} t WHERE NOT EXISTS (SELECT 1 FROM {parent})"))
    ]
    remedy = "Restore a backup, or move the users to a new database: export-user, import-user."
    return [f"{problem} {remedy}" for problem in found] + _of_the_queue(tx) + _of_older_turns(tx)


def _of_older_turns(tx: Transaction) -> list[str]:
    held = sum(older_turns.waiting(tx).values())
    warning = f"{held:,} turns of format 1 are kept from models. See `sessions let-in --help`."
    return [CheckWarning(warning)] if held else []


def _of_the_queue(tx: Transaction) -> list[str]:
    remedy = "Run `agent-memory memories learn`."
    if lost := _count(
        tx,
        "user_turns t WHERE queued_at IS NOT NULL"
        " AND NOT EXISTS (SELECT 1 FROM user_queues q WHERE q.user_id = t.user_id)",
    ):
        return [f"In user_turns, {lost:,} turns wait, but are in none of user_queues. {remedy}"]
    if (backlog := queue.backlog(tx)).seconds > _OVERDUE:
        waited = f"the oldest for {backlog.seconds // 60:,} minutes"
        return [CheckWarning(f"{backlog.turns:,} turns wait for the extractor, {waited}. {remedy}")]
    return []


def _count(tx: Transaction, source: str, *params: Any) -> int:
    count: int = tx.execute(f"SELECT COUNT(*) FROM {source}", params).fetchone()[0]
    return count
