"""Times and lifetimes as the tables hold them: whole microseconds, since 1970 for a time."""

import time
from datetime import UTC, datetime, timedelta

from agent_memory import InvalidInput

SECOND = 1_000_000
MINUTE = 60 * SECOND

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TICK = timedelta(microseconds=1)
_FOREVER_MINUTES = 1000 * 365 * 24 * 60


def now() -> int:
    return time.time_ns() // 1000


def to_datetime(micros: int) -> datetime:
    return _EPOCH + _TICK * micros


def from_datetime(moment: datetime) -> int:
    """A time with no zone is UTC, as SQLite's own timestamps are."""
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _TICK


def lifetime(minutes: object) -> int | None:
    """A TTL in microseconds, or `None` for one that never runs out."""
    if minutes is None:
        return None
    if isinstance(minutes, bool) or not isinstance(minutes, int | float) or not minutes > 0:
        raise InvalidInput(f"A TTL must be a number of minutes above zero, not {minutes!r:.40}.")
    return max(round(minutes * MINUTE), 1) if minutes < _FOREVER_MINUTES else None
