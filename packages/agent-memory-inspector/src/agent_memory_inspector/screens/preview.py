"""What would be added to a message, by plugin."""

from dataclasses import dataclass
from typing import Any

from starlette.responses import Response

from agent_memory import estimate_tokens
from agent_memory.limits import DEFAULT_BUDGET_TOKENS, MAX_BUDGET_TOKENS

from ..visit import Visit
from .users import inspection, is_user, user_of


@dataclass(frozen=True)
class _Line:
    """Like the `PromptLine` of user memory, for when that plugin is not there."""

    text: str
    plugin: str
    tokens: int
    score = kind = record_id = shared_by = None


async def show(visit: Visit) -> Response:
    user, message = await user_of(visit), visit.param("message")
    budget = visit.whole_number("budget", DEFAULT_BUDGET_TOKENS, 0, MAX_BUDGET_TOKENS)
    agent = visit.param("agent").strip() or None
    shared = list(dict.fromkeys(filter(None, visit.params("shared"))))
    values: dict[str, Any] = {"lines": None, "left_out": [], "agents": [], "shared_ids": []}
    if visit.has("user_memory"):
        looking = inspection(visit)
        agents = [await looking.aagents(owner) for owner in (user.id, *shared)]
        values["agents"] = sorted(set().union(*agents))
        values["shared_ids"] = await looking.ashared_ids(user.id)
        if message.strip():
            found = await looking.aexplain(user.id, message, budget, agent=agent, shared=shared)
            values |= {"lines": found.lines, "left_out": found.left_out}
    elif message.strip():
        parts = await visit.memory.acontext_by_plugin(user.id, message, budget, agent=agent)
        values["lines"] = [_Line(text, name, estimate_tokens(text)) for name, text in parts.items()]
    return visit.show(
        "preview",
        user=user,
        budget=budget,
        most=MAX_BUDGET_TOKENS,
        agent=agent,
        shared=shared,
        unknown=[id_ for id_ in shared if not await is_user(visit, id_)],
        **values,
    )


ROUTES = {"GET /user/preview": show}
