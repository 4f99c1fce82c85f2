"""Learning from what a user says: by rules, or by a chat model."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from .lessons import Learned, Lesson, Retraction

__all__ = ["Extractor", "Learned", "Lesson", "Retraction", "learn"]


class Extractor:
    """Learns with a chat model."""

    def __init__(self, model: object) -> None:
        self._model = model


async def learn(
    user_message: str,
    assistant_response: str = "",
    feedback: str | None = None,
    *,
    extractor: Extractor | None = None,
    related: Callable[[str], Awaitable[Sequence[Any]]],
) -> Learned:
    """Work out what a turn teaches. Nothing is written."""
    return Learned()
