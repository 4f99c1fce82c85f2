"""The advisory locks by which writes keep out of each other's way. Each schema has its own.

Every lock ends with its transaction, so a pooler may give the session to another client after it.

- `GATE`: every write holds it shared, but for a user's exclusive one. A write that keeps losing
  takes it for itself, and so does a migration.
- `LONG`: a user's exclusive write holds it shared, and a migration takes it for itself.
- A user's lock: their exclusive write takes it. Their other writes share it while they commit.
- A subject's lock: its exclusive write takes it, and its fast writes share it.
"""

import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence

from .errors import BUSY, UNEXPECTED
from .pipeline import Pipeline

GATE, LONG = -1, -2

LOCK_WAIT = 0.25
"""Seconds after which a blocked write gives its connection back, so that others can use it."""

_SUBJECT_LOCKS = 64
"""Subjects share locks, of which a server has few. At worst, a fast write goes the slow way."""

_MOST_USERS = 256


def of_user(digest: bytes) -> int:
    return _SUBJECT_LOCKS + int.from_bytes(digest[:7])


def of_subject(subject: str) -> int:
    return zlib.crc32(subject.encode(errors="replace")) % _SUBJECT_LOCKS


def _call(function: str, lock: object) -> str:
    return f"pg_{function}(hashtextextended('agent-memory ' || current_schema(), {lock}))"


def failing_unless(condition: str, message: str) -> str:
    """An expression that ends the transaction on an error with that message in it."""
    return f"CAST(CASE WHEN {condition} THEN '0' ELSE '{message}' END AS integer)"


def _trying(function: str) -> bytes:
    check = failing_unless(f"{_call(function, 'lock')} IS NOT FALSE", BUSY)
    return f"SELECT SUM({check}) FROM unnest(CAST($1 AS bigint[])) AS lock".encode()


_SHARE = f"SELECT {_call('advisory_xact_lock_shared', 'CAST($1 AS bigint)')}".encode()
_TRY_SHARING = _trying("try_advisory_xact_lock_shared")
_TRY_TAKING = _trying("try_advisory_xact_lock")
_ADMIT = f"""
    WITH known AS (SELECT barred FROM memory_users WHERE digest = ANY(CAST($1 AS bytea[]))),
    listed AS (
        INSERT INTO memory_users (digest, user_id, barred)
        SELECT *, 0 FROM unnest(CAST($1 AS bytea[]), CAST($2 AS text[]))
        WHERE (SELECT COUNT(*) FROM known) < cardinality(CAST($1 AS bytea[]))
        ON CONFLICT DO NOTHING
    )
    SELECT {failing_unless("COALESCE(MAX(barred), 0) = 0", UNEXPECTED)} FROM known""".encode()


def _array(elements: Iterable[object]) -> str:
    """As text, which takes a fraction of the time that psycopg needs for a list."""
    return f"{{{','.join(map(str, elements))}}}"


def _texts(texts: Iterable[str]) -> str:
    return _array('"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"' for text in texts)


def _digests(digests: Iterable[bytes]) -> str:
    return _array("\\\\x" + digest.hex() for digest in digests)


def share(connection: Pipeline, lock: int) -> None:
    connection.send(_SHARE, [str(lock)])


def share_patiently(connection: Pipeline, lock: int, wait: float) -> None:
    """Whoever gives up loses their place in the queue, and may never reach its head."""
    wait_at_most(connection, wait)
    share(connection, lock)
    wait_at_most(connection, LOCK_WAIT)


def share_or_fail(connection: Pipeline, locks: Iterable[int]) -> None:
    connection.send(_TRY_SHARING, [_array(locks)])


def take_for_session(connection: Pipeline, locks: Sequence[int], wait: float) -> None:
    """A transaction's snapshot is as old as its first query, even if that waits for a lock. So the
    session takes these first, and `hand_to_transaction` follows before the same sync.
    """
    # A standby refuses this. Refused later, it would leave the locks with a pooler's session.
    connection.send(b"BEGIN ISOLATION LEVEL SERIALIZABLE")
    if connection.preamble:
        connection.send(connection.preamble)
    wait_at_most(connection, wait)
    for lock in locks:
        connection.send(f"SELECT {_call('advisory_lock', lock)}".encode(), prepare=False)
    connection.send(b"COMMIT")


def hand_to_transaction(connection: Pipeline, locks: Sequence[int]) -> None:
    for lock in locks:
        both = f"SELECT {_call('advisory_xact_lock', lock)}, {_call('advisory_unlock', lock)}"
        connection.send(both.encode(), prepare=False)


def wait_at_most(connection: Pipeline, seconds: float) -> None:
    connection.send(b"SET LOCAL lock_timeout = %d" % (seconds * 1000), prepare=False)


def _share_users(connection: Pipeline, digests: Collection[bytes]) -> None:
    if len(digests) > _MOST_USERS:
        connection.send(_TRY_TAKING, [_array([LONG])])
    else:
        share_or_fail(connection, map(of_user, digests))


def admit_users(connection: Pipeline, users: Mapping[bytes, str]) -> None:
    """For a fast write. Once it has their locks, its next statement sees any erasure."""
    _share_users(connection, users)
    digests = sorted(users)
    connection.send(_ADMIT, [_digests(digests), _texts(users[digest] for digest in digests)])


def confirm_users(connection: Pipeline, digests: Collection[bytes]) -> None:
    """For a write with a snapshot: fail if an exclusive write of theirs has run since, or runs."""
    _share_users(connection, digests)
    sql = b"SELECT FROM memory_users WHERE digest = ANY($1) FOR SHARE"
    connection.send(sql, [_digests(sorted(digests))])


def mark_user(connection: Pipeline, digest: bytes) -> None:
    """Leave the trace of an exclusive write that `confirm_users` looks for."""
    connection.send(b"UPDATE memory_users SET barred = barred WHERE digest = $1", [digest])
