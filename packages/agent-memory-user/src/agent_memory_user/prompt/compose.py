"""What one new message adds to its thread, from every plugin, inside the budget."""

from collections.abc import Mapping, Sequence

from agent_memory import AgentMemory, Transaction, estimate_tokens
from agent_memory.telemetry import span

from .. import recall
from ..service import UserMemoryService
from ..tables.additions import OTHER_PLUGINS, Addition, Line, text_of
from . import news
from .context import Draft, Held, Reader
from .page import KNOWN, PAST
from .wrappers import PLUGIN, wrapped

_FULL = 4
"""Once a request holds this many budgets of ours, a turn adds this share of one."""


async def compose(
    memory: AgentMemory,
    reader: Reader,
    text: str,
    budget: int,
    chain: Sequence[Addition],
    held: Held,
) -> tuple[list[Line], list[Line]]:
    """The lines for the system prompt, and those for a block in the message."""
    service: UserMemoryService = memory.user_memory
    scope, query = reader.scope, await service.memory_index.aprepare(text, query=True)
    parts = [part for addition in chain for part in (addition.system, addition.block)]
    if sum(estimate_tokens(text_of(part)) for part in parts) >= _FULL * budget:
        budget //= _FULL
    earlier = [line for part in parts for line in part]

    async def other_plugins(room: int) -> list[Line]:
        sections = await memory.acontext_by_plugin(
            scope.user_id, text, max(room - 1, 0), agent=scope.agent, skip=[PLUGIN]
        )
        return _unseen(sections, {line.text for line in earlier})

    def ours(tx: Transaction, room: int) -> tuple[list[Line], list[Line]]:
        draft = Draft(tx, service, reader, query, room, held)
        if not chain:
            page = draft.page(draft.everything_known(), apart=True)
            return page.lines(KNOWN), page.lines([PAST])
        shown = news.shown_in(earlier)
        return [], draft.page(news.offers(draft, shown), shown={r for _, r in shown}).lines()

    with span("search_memory", "prompt") as counts:
        theirs = await other_plugins(budget)
        room = budget - min(_cost(theirs), budget // 2)
        system, block = await service.db.aread(lambda tx: ours(tx, room))
        system = await wrapped(memory, scope, text, room - _cost(block), system)
        block = await wrapped(memory, scope, text, room - _cost(system), block)
        if chain and theirs and recall.is_small_talk(query):
            theirs = []
        if _cost(theirs) > (left := budget - _cost(system) - _cost(block)):
            theirs = await other_plugins(left)
        system, block = (system, block + theirs) if chain else (system + theirs, block)
        counts["tokens"] = _cost(system) + _cost(block)
    return system, block


def _cost(lines: Sequence[Line]) -> int:
    return estimate_tokens(text_of(lines) + "\n") if lines else 0


def _unseen(sections: Mapping[str, str], seen: set[str]) -> list[Line]:
    """Their lines that are new, with the headings and tags that say what those are."""
    lines: list[Line] = []
    for plugin, section in sections.items():
        texts = section.splitlines()
        if not seen.issuperset(texts):
            kept = (text for text in texts if text not in seen or text.startswith(("#", "<")))
            lines += (Line(text, OTHER_PLUGINS, plugin) for text in kept)
    return lines
