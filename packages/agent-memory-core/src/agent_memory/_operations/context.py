"""One prompt section from all plugins, inside a budget."""

import itertools
import math
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from .._errors import InvalidInput, StorageError
from .._logging import get_logger
from .._plugins.base import MemoryPlugin
from .._plugins.registry import Registry
from .._search.queries import Query
from .._search.text import prepare
from ..limits import checked_id

log = get_logger("agent_memory")

SEPARATOR = "\n\n"
_HOOK = "memory_context"


def estimate_tokens(text: str) -> int:
    """Tokens in `text`, roughly: one for four ASCII characters, and one for any other."""
    plain = len(text.encode("ascii", "ignore"))
    return math.ceil(plain / 4) + len(text) - plain


class _Request:
    """The arguments of `memory_context`, checked."""

    def __init__(self, registry: Registry, user_id: object, budget: int, agent: object) -> None:
        self._db = registry.db
        self._user_id = checked_id(user_id)
        self._agent = None if agent is None else checked_id(agent, "The agent")
        if not isinstance(budget, int) or budget < 0:
            raise InvalidInput("budget_tokens must be a whole number, 0 or more.")

    async def query(self, text: str) -> Query:
        embedder = self._db.catalog.embedder()
        (prepared,) = await prepare(embedder, [text or ""], query=True)
        return Query(prepared, embedder)

    async def section(
        self, name: str, hook: Callable[..., list[Any]], query: Query, budget: int
    ) -> str:
        """A hook that fails gives nothing, since it may be a wrapper that hides something."""
        given = {"user_id": self._user_id, "budget_tokens": budget, "agent": self._agent}
        try:
            answers = await query.aread(self._db, lambda tx, text: hook(tx=tx, query=text, **given))
            return _fit("\n".join(filter(None, answers)), budget)
        except StorageError:
            raise
        except Exception as error:
            log.warning("context_failed", plugin=name, error=type(error).__name__)
            return ""


async def wrap_section(
    registry: Registry,
    name: str,
    text: str,
    user_id: object,
    query: str,
    budget_tokens: int,
    agent: str | None,
) -> str:
    if not registry.hooks.is_wrapped(_HOOK):
        return text
    request = _Request(registry, user_id, budget_tokens, agent)
    hook = partial(registry.hooks.wrap, _HOOK, text)
    budget = max(budget_tokens, estimate_tokens(text))  # What no wrapper touched is not cut.
    return await request.section(name, hook, await request.query(query), budget)


async def build_sections(
    registry: Registry,
    user_id: object,
    query: str,
    budget_tokens: int,
    agent: str | None,
    skip: Collection[str],
) -> dict[str, str]:
    request = _Request(registry, user_id, budget_tokens, agent)
    plugins = [plugin for plugin in registry.enabled(_HOOK) if plugin.name not in skip]
    if not plugins:
        return {}
    asked = await request.query(query)

    async def ask(plugin: MemoryPlugin, budget: int) -> str:
        hook = partial(registry.answers, plugin, _HOOK)
        return await request.section(plugin.name, hook, asked, budget)

    sections = {plugin: text for plugin in plugins if (text := await ask(plugin, budget_tokens))}
    # Each was offered the whole budget. Those that want least keep theirs; the rest share evenly.
    room = budget_tokens - (len(sections) - 1) * estimate_tokens(SEPARATOR)
    modest_first = sorted(sections, key=lambda plugin: estimate_tokens(sections[plugin]))
    for place, plugin in enumerate(modest_first):
        share = max(room, 0) // (len(modest_first) - place)
        if estimate_tokens(sections[plugin]) > share:
            sections[plugin] = await ask(plugin, share)
        room -= estimate_tokens(sections[plugin])
    return {plugin.name: text for plugin, text in sections.items() if text}


def _fit(text: str, budget: int) -> str:
    """The first whole lines that fit, for a plugin that does not keep to its budget."""
    if estimate_tokens(text) <= budget:
        return text
    lines = text.splitlines(keepends=True)
    totals = itertools.accumulate(map(estimate_tokens, lines))
    return "".join(lines[: sum(total <= budget for total in totals)]).rstrip()
