"""The SQL, as functions of a transaction that keep the rows and the search index in step."""

from collections.abc import Iterable
from datetime import UTC, datetime

from agent_memory import Index, Text, Transaction

from .pattern import Pattern

_COLUMNS = "id, question, sql_text, uses, last_used"
_SELECT = f"SELECT {_COLUMNS} FROM sql_patterns WHERE user_id = ?"
_NEWEST_FIRST = "ORDER BY last_used DESC, id"


def get(tx: Transaction, user_id: str, pattern_id: str) -> Pattern | None:
    row = tx.execute(f"{_SELECT} AND id = ?", (user_id, pattern_id)).fetchone()
    return None if row is None else _pattern(*row)


def put(tx: Transaction, index: Index, user_id: str, pattern: Pattern, question: Text) -> None:
    last_used = pattern.last_used.timestamp()
    tx.execute(
        f"INSERT INTO sql_patterns (user_id, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (user_id, id) DO UPDATE SET question = excluded.question,"
        " sql_text = excluded.sql_text, uses = excluded.uses, last_used = excluded.last_used",
        (user_id, pattern.id, pattern.question, pattern.sql, pattern.uses, last_used),
    )
    index.put(tx, user_id, pattern.id, question, user_id=user_id)


def of_user(tx: Transaction, user_id: str) -> list[Pattern]:
    return [_pattern(*row) for row in tx.execute(f"{_SELECT} {_NEWEST_FIRST}", (user_id,))]


def nearest(tx: Transaction, index: Index, user_id: str, query: Text, limit: int) -> list[Pattern]:
    hits = index.search(tx, user_id, query, limit=limit)
    return [pattern for pattern_id, _ in hits if (pattern := get(tx, user_id, pattern_id))]


def delete(tx: Transaction, index: Index, keys: Iterable[tuple[str, str]]) -> int:
    """Delete each `(user_id, id)`, and count those that were there."""
    count = 0
    for key in keys:
        count += tx.execute("DELETE FROM sql_patterns WHERE user_id = ? AND id = ?", key).rowcount
        index.delete(tx, *key)
    return count


def surplus(tx: Transaction, user_id: str, keep: int) -> list[tuple[str, str]]:
    sql = f"SELECT user_id, id FROM sql_patterns WHERE user_id = ? {_NEWEST_FIRST}"
    return tx.execute(sql, (user_id,)).fetchall()[keep:]


def unused_since(tx: Transaction, timestamp: float, limit: int) -> list[tuple[str, str]]:
    sql = "SELECT user_id, id FROM sql_patterns WHERE last_used < ? LIMIT ?"
    return tx.execute(sql, (timestamp, limit)).fetchall()


def erase(tx: Transaction, user_id: str) -> int:
    """The rows alone: the core erases a user's documents from every index."""
    return tx.execute("DELETE FROM sql_patterns WHERE user_id = ?", (user_id,)).rowcount


def counts(tx: Transaction) -> dict[str, int]:
    sql = "SELECT COUNT(*), COUNT(DISTINCT user_id) FROM sql_patterns"
    patterns, users = tx.execute(sql).fetchone()
    return {"patterns_count": patterns, "users_count": users}


def _pattern(pattern_id: str, question: str, sql: str, uses: int, last_used: float) -> Pattern:
    return Pattern(pattern_id, question, sql, uses, datetime.fromtimestamp(last_used, UTC))
