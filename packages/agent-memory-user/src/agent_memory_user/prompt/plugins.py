"""Other plugins' part in a block: their own lines, and their wrappers around ours."""

from collections.abc import Sequence
from itertools import islice

from agent_memory import AgentMemory

from ..messages.tags import harmless
from ..tables.additions import OTHER_PLUGINS, REWRITTEN, Line, text_of
from .occasion import Occasion

PLUGIN = "user_memory"


async def their_lines(memory: AgentMemory, occasion: Occasion, query: str, room: int) -> list[Line]:
    """Those that the thread does not hold, with the headings that say what they are."""
    scope, lines = occasion.reader.scope, list[Line]()
    sections = await memory.acontext_by_plugin(
        scope.user_id, query, max(room, 0), agent=scope.agent, skip=[PLUGIN]
    )
    for plugin, section in sections.items():
        texts = harmless(section).splitlines()
        held = _still_held(occasion, plugin, set(texts))
        if not held.issuperset(texts):
            kept = (text for text in texts if text not in held or text.startswith(("#", "<")))
            lines += (Line(text, OTHER_PLUGINS, plugin) for text in kept)
    return lines


def _still_held(occasion: Occasion, plugin: str, now: set[str]) -> set[str]:
    """A line that the plugin has dropped may have overruled any that were sent before it."""
    held: set[str] = set()
    for block in occasion.earlier:
        sent = {line.text for line in block if (line.record, line.state) == (OTHER_PLUGINS, plugin)}
        held = held | sent if sent <= now else sent
    return held


async def wrapped(
    memory: AgentMemory, occasion: Occasion, query: str, lines: Sequence[Line]
) -> list[Line]:
    """Our lines as the wrappers of `memory_context` leave them."""
    scope, ours = occasion.reader.scope, text_of(lines)
    text = ours and await memory.awrap_context(
        PLUGIN, ours, scope.user_id, query, occasion.budget, agent=scope.agent
    )
    if text == ours:
        return list(lines)
    if text.count("\n") == ours.count("\n"):
        rows = iter(text.split("\n"))
        return [
            line._replace(text="\n".join(islice(rows, line.text.count("\n") + 1))) for line in lines
        ]
    # We cannot tell which line became which, so forgetting any of them takes out the whole.
    return [*(line._replace(text="") for line in lines if line.record), Line(text, REWRITTEN)]
