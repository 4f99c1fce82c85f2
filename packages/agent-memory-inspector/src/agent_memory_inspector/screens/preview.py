"""What would be added to a message, by plugin."""

from collections.abc import Sequence
from dataclasses import dataclass

from starlette.responses import Response

from agent_memory import estimate_tokens

from ..visit import Visit
from .users import inspection, user_of

_DEFAULT_BUDGET = 800
_MAX_BUDGET = 100_000


@dataclass(frozen=True)
class _Line:
    """Like the `PromptLine` of user memory, for when that plugin is not there."""

    text: str
    plugin: str
    tokens: int
    score = kind = record_id = shared_by = None


async def show(visit: Visit) -> Response:
    user, message = await user_of(visit), visit.param("message")
    budget = visit.whole_number("budget", _DEFAULT_BUDGET, 0, _MAX_BUDGET)
    lines = await _lines(visit, user.id, message, budget) if message.strip() else None
    return visit.show("preview", user=user, lines=lines, budget=budget, most=_MAX_BUDGET)


async def _lines(visit: Visit, user_id: str, message: str, budget: int) -> Sequence[object]:
    agent = visit.param("agent").strip() or None
    if visit.has("user_memory"):
        return await inspection(visit).apreview(user_id, message, budget, agent=agent)
    sections = await visit.memory.acontext_by_plugin(user_id, message, budget, agent=agent)
    return [_Line(text, plugin, estimate_tokens(text)) for plugin, text in sections.items()]


ROUTES = {"GET /user/preview": show}
