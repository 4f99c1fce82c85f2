"""One prompt section from all plugins, inside a budget."""

import itertools
import math
from collections.abc import Collection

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


async def build_sections(
    registry: Registry,
    user_id: object,
    query: str,
    budget_tokens: int,
    agent: str | None,
    skip: Collection[str],
) -> dict[str, str]:
    user, db = checked_id(user_id), registry.db
    if not isinstance(budget_tokens, int) or budget_tokens < 0:
        raise InvalidInput("budget_tokens must be a whole number, 0 or more.")
    plugins = [plugin for plugin in registry.enabled(_HOOK) if plugin.name not in skip]
    if not plugins:
        return {}
    embedder = db.catalog.embedder()
    (prepared,) = await prepare(embedder, [query or ""], query=True)
    asked = Query(prepared, embedder)

    async def ask(plugin: MemoryPlugin, budget: int) -> str:
        given = {"user_id": user, "budget_tokens": budget, "agent": agent}
        try:
            answers = await asked.aread(
                db, lambda tx, text: registry.answers(plugin, _HOOK, tx=tx, query=text, **given)
            )
            return _fit("\n".join(filter(None, answers)), budget)
        except StorageError:
            raise
        except Exception as error:
            log.warning("context_failed", plugin=plugin.name, error=type(error).__name__)
            return ""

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
