"""Which threads were erased, and when: the table `memory_erased_threads`.

It holds only hashes. A row without a user stands for the thread of every user.
"""

import hashlib

from .. import clock
from ..engine import Transaction
from . import users

ANYONE = b""


def digest(thread_id: str) -> bytes:
    return hashlib.sha256(b"agent-memory thread\0" + thread_id.encode()).digest()


def record(tx: Transaction, thread_id: str, user_id: str | None) -> None:
    tx.execute(
        "INSERT INTO memory_erased_threads (thread_digest, user_digest, erased_at) VALUES (?, ?, ?)"
        " ON CONFLICT (thread_digest, user_digest) DO UPDATE SET erased_at = excluded.erased_at",
        (digest(thread_id), _whose(user_id), clock.now_micros()),
    )


def erased_at(tx: Transaction, thread_id: str, user_id: str | None) -> int | None:
    at: int | None = tx.execute(
        "SELECT MAX(erased_at) FROM memory_erased_threads"
        " WHERE thread_digest = ? AND user_digest IN (?, ?)",
        (digest(thread_id), ANYONE, _whose(user_id)),
    ).fetchone()[0]
    return at


def _whose(user_id: str | None) -> bytes:
    return ANYONE if user_id is None else users.digest(user_id)
