"""Times as tables hold them: whole microseconds since 1970, which both engines keep exactly."""

import time
from datetime import UTC, datetime, timedelta
from typing import overload

__all__ = ["micros", "moment", "now", "now_micros"]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def now_micros() -> int:
    """The present, as a table holds it."""
    return time.time_ns() // 1000


def now() -> datetime:
    """The present, in UTC."""
    return moment(now_micros())


@overload
def micros(at: datetime) -> int: ...
@overload
def micros(at: None) -> None: ...
def micros(at: datetime | None) -> int | None:
    """A time as a table holds it. One with no zone is UTC."""
    if at is None:
        return None
    return ((at if at.tzinfo else at.replace(tzinfo=UTC)) - _EPOCH) // _MICROSECOND


@overload
def moment(stored: int) -> datetime: ...
@overload
def moment(stored: None) -> None: ...
def moment(stored: int | None) -> datetime | None:
    """A stored time, in UTC."""
    return None if stored is None else _EPOCH + stored * _MICROSECOND
