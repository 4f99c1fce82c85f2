"""What each error of the server means for a transaction, and what the caller should hear."""

import psycopg
from psycopg import errors

from agent_memory import InvalidInput, LimitExceeded, StorageError

_RIGHTS = "Give the role a schema in which it may create and change tables."
_ADVICE = {
    "25006": "It is read-only. Point the URL at the primary server.",
    "3F000": f"The search_path names no schema that exists. {_RIGHTS}",
    "42501": _RIGHTS,
    "53": "The server is out of disk, memory or connections. Free some and try again.",
    "57": "The server stopped the work. Check its statement_timeout, and try again.",
    "58": "The server cannot use its disk. See its log.",
    "XX": "The server reports damage. See its log, and restore a backup if need be.",
}

BUSY = "agent-memory will try again: a long write is in the way"
UNEXPECTED = "agent-memory will try again: another write came first"
"""Our own checks have the server fail with these, which its log shows."""


class Unreachable(StorageError):
    """No connection could be made."""


class OutcomeUnknown(StorageError):
    """The connection was lost between a COMMIT and its answer."""


def lost(error: psycopg.Error) -> bool:
    """Whether the connection is gone."""
    if error.sqlstate is None:
        return isinstance(error, psycopg.OperationalError)
    return error.diag.severity_nonlocalized in ("FATAL", "PANIC", None)  # A pooler's has none.


def outrun(error: psycopg.Error) -> bool:
    """Whether another transaction got in first, so that a new attempt may well succeed."""
    return isinstance(error, errors.SerializationFailure | errors.DeadlockDetected) or replanned(
        error
    )


def replanned(error: psycopg.Error) -> bool:
    """Whether a migration has changed the columns of a prepared statement."""
    return (
        isinstance(error, errors.FeatureNotSupported)
        and error.diag.source_function == "RevalidateCachedQuery"
    )


def blocked(error: psycopg.Error) -> bool:
    """Whether another transaction held a lock for longer than this one would wait."""
    return isinstance(error, errors.LockNotAvailable) or _ours(error, BUSY)


def unexpected(error: psycopg.Error) -> bool:
    return _ours(error, UNEXPECTED)


def _ours(error: psycopg.Error, message: str) -> bool:
    return isinstance(error, errors.InvalidTextRepresentation) and message in str(error)


def read_only(error: psycopg.Error) -> bool:
    """A standby refuses even the BEGIN of a serializable transaction."""
    return isinstance(error, errors.ReadOnlySqlTransaction) or (
        isinstance(error, errors.FeatureNotSupported)
        and error.diag.source_function == "call_enum_check_hook"
    )


def duplicate(error: psycopg.Error) -> bool:
    return isinstance(error, errors.UniqueViolation)


def seen_twice(error: psycopg.Error) -> bool:
    """A snapshot still shows a row that another has deleted, beside its own with the same key."""
    return isinstance(error, errors.CardinalityViolation)


def passing(error: psycopg.Error) -> bool:
    return lost(error) or outrun(error) or blocked(error) or unexpected(error)


def trouble(location: str, error: psycopg.Error, advice: str) -> StorageError:
    # The first line alone: the details that follow may quote a row.
    cause = (error.diag.message_primary or str(error)).strip().partition("\n")[0]
    if _ours(error, BUSY):
        cause = "an import or an erasure of this user is still running"
    return StorageError(f"Cannot use {location}: {' '.join(cause.split()).rstrip('.')}. {advice}")


def explained(location: str, error: psycopg.Error, *, writable: bool) -> Exception:
    """The error that a caller should see. A mistake in their own SQL stays as it is."""
    state = "25006" if read_only(error) else error.sqlstate or ""
    if lost(error):
        return trouble(location, error, "Nothing was changed. Try again once the server is back.")
    if isinstance(error, errors.ReadOnlySqlTransaction) and not writable:
        return InvalidInput("A read is read-only. Use db.write to change data.")
    if state.startswith("54"):
        return LimitExceeded(
            f"Over a limit of PostgreSQL: {error.diag.message_primary}. Use a shorter key or value."
        )
    advice = _ADVICE.get(state) or _ADVICE.get(state[:2])
    return trouble(location, error, advice) if advice else error
