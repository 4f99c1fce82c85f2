"""Who has data, and who was erased: the table `memory_users`.

Of an erased user only a hash of the id is left. The ids of the others are kept so that a restore
can tell which users of a backup those hashes stand for.
"""

import hashlib
import itertools
import sys
import time
from collections.abc import Iterable, Mapping

from .._errors import UserErased
from ..engine import Transaction
from ..phrases import Phrase
from ..sql import for_rows


def digest(user_id: str) -> bytes:
    return hashlib.sha256(b"agent-memory user\0" + user_id.encode()).digest()


def admit(tx: Transaction, users: Mapping[bytes, str]) -> None:
    """`users` has each id under its digest."""
    query = "SELECT digest, barred FROM memory_users WHERE digest IN ({})"
    barred = dict(for_rows(tx, query, "?", zip(users)))
    if any(barred.values()):
        raise UserErased(
            "This user was erased, so nothing is stored for them. "
            "If they have come back, call readmit_user first."
        )
    if len(barred) < len(users):
        for_rows(
            tx,
            "INSERT INTO memory_users (digest, user_id, barred) VALUES {} ON CONFLICT DO NOTHING",
            "(?, ?, 0)",
            sorted(user for user in users.items() if user[0] not in barred),
        )


def known(tx: Transaction, candidates: Iterable[str]) -> set[str]:
    """Those of `candidates` that are the id of a user, even of one who was erased."""
    texts = {digest(text): text for text in candidates}
    query = "SELECT digest FROM memory_users WHERE digest IN ({})"
    return {texts[key] for (key,) in for_rows(tx, query, "?", [(key,) for key in texts])}


def page(tx: Transaction, prefix: str, limit: int | None, offset: int) -> list[str]:
    """Ids in the order of their code points, which is that of both engines."""
    end = _after_all_with(prefix)
    rows = tx.execute(
        f"SELECT user_id FROM memory_users WHERE user_id >= ?{' AND user_id < ?' * len(end)}"
        " ORDER BY user_id LIMIT ? OFFSET ?",
        (prefix, *end, sys.maxsize if limit is None else limit, offset),
    )
    return [user_id for (user_id,) in rows]


def holding(tx: Transaction, dialect: str, phrase: Phrase, limit: int) -> list[str]:
    listed = "SELECT user_id FROM memory_users WHERE user_id >= ''"
    sql, params = phrase.narrowed(dialect, listed, "user_id")
    ids = (user_id for (user_id,) in tx.execute(f"{sql} ORDER BY user_id", params))
    return list(itertools.islice(filter(phrase.is_in, ids), limit))


def _after_all_with(prefix: str) -> list[str]:
    """The first text past all that begin with `prefix`, if there is one."""
    stem = prefix.rstrip(chr(sys.maxunicode))
    if not stem:
        return []
    return [stem[:-1] + ("\ue000" if stem[-1] == "\ud7ff" else chr(ord(stem[-1]) + 1))]


def bar(tx: Transaction, user_id: str) -> bool:
    """Returns whether the user had written anything since any earlier erasure."""
    # Not a SELECT, for which PostgreSQL would roll the erasure back when another user first writes.
    ((listed,),) = tx.execute(
        "INSERT INTO memory_users (digest, barred) VALUES (?, 1)"
        " ON CONFLICT (digest) DO UPDATE SET barred = 1 RETURNING user_id",
        (digest(user_id),),
    ).fetchall()
    record_erasure(tx, digest(user_id), time.time())
    return listed is not None


def record_erasure(tx: Transaction, key: bytes, erased_at: float) -> None:
    tx.execute(
        "INSERT INTO memory_users (digest, user_id, barred, erased_at) VALUES (?, NULL, 1, ?)"
        " ON CONFLICT (digest) DO UPDATE"
        " SET user_id = NULL, barred = 1, erased_at = excluded.erased_at",
        (key, erased_at),
    )


def readmit(tx: Transaction, user_id: str) -> bool:
    """Lift the bar. The time of the erasure stays, since older backups still hold the data."""
    return bool(
        tx.execute(
            "UPDATE memory_users SET barred = 0, user_id = ? WHERE digest = ? AND barred = 1",
            (user_id, digest(user_id)),
        ).rowcount
    )


def erasures(tx: Transaction) -> dict[bytes, tuple[float, str | None]]:
    """For each hash, when it was erased, and the user's id if they were readmitted since."""
    rows = tx.execute(
        "SELECT digest, erased_at, user_id FROM memory_users WHERE erased_at IS NOT NULL"
    )
    return {key: (erased_at, user_id) for key, erased_at, user_id in rows}
