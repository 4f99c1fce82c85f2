"""Which threads were erased, and when: the table `memory_erased_threads`.

It holds only hashes. A row without a user stands for the thread of every user.
"""

import hashlib
from collections.abc import Sequence

from .. import clock
from ..engine import Transaction
from ..sql import for_rows
from . import users

ANYONE = b""

UNSCRUBBED = "deleted threads"
"""A row of `memory_scrubs` that asks for nothing by itself. While it is there, an erasure that
finds no rows still scrubs, since it may be meant for a thread that was deleted or has expired."""


def digest(thread_id: str) -> bytes:
    return hashlib.sha256(b"agent-memory thread\0" + thread_id.encode()).digest()


def record(tx: Transaction, thread_id: str, user_id: str | None) -> None:
    """A thread's times only grow, whatever the clocks do, since savers compare them."""
    key = digest(thread_id)
    query = "SELECT MAX(erased_at) FROM memory_erased_threads WHERE thread_digest = ?"
    (latest,) = tx.execute(query, (key,)).fetchone()
    tx.execute(
        "INSERT INTO memory_erased_threads (thread_digest, user_digest, erased_at) VALUES (?, ?, ?)"
        " ON CONFLICT (thread_digest, user_digest) DO UPDATE SET erased_at = excluded.erased_at",
        (key, _whose(user_id), max(clock.now_micros(), (latest or 0) + 1)),
    )


def note_deletion(tx: Transaction) -> None:
    sql = "INSERT INTO memory_scrubs (token) VALUES (?) ON CONFLICT (token) DO NOTHING"
    tx.execute(sql, (UNSCRUBBED,))


def erased_at(tx: Transaction, thread_id: str, user_id: str | None) -> int | None:
    return erased_at_each(tx, [(thread_id, user_id)])[0]


def erased_at_each(tx: Transaction, pairs: Sequence[tuple[str, str | None]]) -> list[int | None]:
    """`erased_at` for each thread and user, in one statement."""
    keys = {thread_id: digest(thread_id) for thread_id, _ in pairs}
    rows = for_rows(
        tx,
        "SELECT thread_digest, user_digest, erased_at FROM memory_erased_threads"
        " WHERE thread_digest IN ({})",
        "?",
        [(key,) for key in keys.values()],
    )
    times = {(thread, user): at for thread, user, at in rows}
    return [
        max(times.get((keys[thread_id], whose), 0) for whose in (ANYONE, _whose(user_id))) or None
        for thread_id, user_id in pairs
    ]


def drop_user(tx: Transaction, user_id: str) -> None:
    """The erasure of the user covers all that these rows stood for."""
    tx.execute("DELETE FROM memory_erased_threads WHERE user_digest = ?", (users.digest(user_id),))


def _whose(user_id: str | None) -> bytes:
    return ANYONE if user_id is None else users.digest(user_id)
