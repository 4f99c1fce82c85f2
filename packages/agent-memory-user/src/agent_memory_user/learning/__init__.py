"""Learning from what a user says: by rules, or by a chat model."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence

from agent_memory import offload

from ..records import MemoryEntry
from .extractor import Extractor
from .lessons import Learned, Lesson, Retraction
from .rules import by_rules, readable

__all__ = ["Extractor", "Learned", "Lesson", "Retraction", "learn"]


async def learn(
    user_message: str,
    assistant_response: str = "",
    feedback: str | None = None,
    *,
    extractor: Extractor | None = None,
    related: Callable[[str], Awaitable[Sequence[MemoryEntry]]],
) -> Learned:
    """Work out what a turn teaches. Nothing is written.

    The rules always set the name and the preferences. An extractor decides the memories, and the
    rules stand in when it fails.
    """
    learned = await offload(lambda: by_rules(user_message, feedback or ""))
    if extractor is None:
        return learned
    said = await offload(lambda: readable(f"{user_message}\n{feedback or ''}"))
    if not said:
        return learned
    lessons = await extractor.lessons(said, assistant_response, await related(said))
    if lessons is not None:
        learned.lessons = lessons
    return learned
