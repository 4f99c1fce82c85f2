"""Learning from what a user says: by rules, or by a chat model."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence

from agent_memory import offload

from ..records import MemoryEntry
from .extractor import Extractor
from .lessons import Learned, Lesson, Retraction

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

    def read() -> tuple[Learned, str]:
        # Importing the rules compiles their patterns, which a start-up should not wait for.
        from .rules import by_rules, readable

        said = readable(f"{user_message}\n{feedback or ''}") if extractor else ""
        return by_rules(user_message, feedback or ""), said

    learned, said = await offload(read)
    if extractor is None or not said:
        return learned
    lessons = await extractor.lessons(said, assistant_response, await related(said))
    if lessons is not None:
        learned.lessons = lessons
    return learned
