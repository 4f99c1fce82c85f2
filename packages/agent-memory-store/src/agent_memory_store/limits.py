"""How large the store's input may be."""

from agent_memory import InvalidInput

MAX_VALUE_BYTES = 16 * 2**20
MAX_FILTER_BYTES = 64 * 2**10
MAX_INDEX_FIELDS = 100
MAX_FIELD_LENGTH = 1024
MAX_PICKED_CHARACTERS = 64 * 2**20
"""A value's size times the number of fields picked from it, since each may copy all of it."""

# Together they fit in one entry of a PostgreSQL index.
MAX_KEY_BYTES = 1024
MAX_NAMESPACE_BYTES = 1536

MINUTE = 60_000_000
_FOREVER_MINUTES = 1000 * 365 * 24 * 60


def lifetime(minutes: object) -> int | None:
    """A TTL in microseconds, or `None` for one that never runs out."""
    if minutes is None:
        return None
    if isinstance(minutes, bool) or not isinstance(minutes, int | float) or not minutes > 0:
        raise InvalidInput(f"A TTL must be a number of minutes above zero, not {minutes!r:.40}.")
    return max(round(minutes * MINUTE), 1) if minutes < _FOREVER_MINUTES else None
