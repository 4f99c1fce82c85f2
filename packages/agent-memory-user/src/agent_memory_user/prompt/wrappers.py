"""Passing lines that are already chosen through other plugins' wrappers of `memory_context`."""

from contextvars import ContextVar
from difflib import SequenceMatcher
from itertools import zip_longest

from agent_memory import AgentMemory

from ..tables.additions import OTHER_PLUGINS, Line, text_of
from ..tables.scope import Scope

PLUGIN = "user_memory"

chosen: ContextVar[str | None] = ContextVar("chosen", default=None)
"""While it is set, our `memory_context` answers with it."""


async def wrapped(
    memory: AgentMemory, scope: Scope, query: str, budget: int, lines: list[Line]
) -> list[Line]:
    """The lines as the wrappers leave them. One that was changed still shows the same record."""
    hooks = memory.plugins.hook.memory_context.get_hookimpls()
    if not lines or not any(hook.wrapper or hook.hookwrapper for hook in hooks):
        return lines
    others = [
        plugin["name"] for plugin in memory.plugins.list_plugins() if plugin["name"] != PLUGIN
    ]
    token = chosen.set(text_of(lines))
    try:
        sections = await memory.acontext_by_plugin(
            scope.user_id, query, budget, agent=scope.agent, skip=others
        )
    finally:
        chosen.reset(token)
    texts = sections.get(PLUGIN, "").splitlines()
    changes = SequenceMatcher(None, [line.text for line in lines], texts, autojunk=False)
    return [
        (old or Line("", OTHER_PLUGINS))._replace(text=text)
        for _, start, stop, new_start, new_stop in changes.get_opcodes()
        for old, text in zip_longest(lines[start:stop], texts[new_start:new_stop])
        if text is not None
    ]
