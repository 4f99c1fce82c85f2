"""What plugins are told after a commit."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Event:
    """Something that a committed write did. It holds no text."""

    kind: str
    """`memory_stored`, `memory_forgotten`, `turn_recorded`, `thread_deleted` or `user_erased`."""
    user_id: str | None
    id: str | None = None
    """That of the memory, the turn, the thread or the user."""
