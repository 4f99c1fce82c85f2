"""The routes that reach across all plugins."""

import json
from collections.abc import Awaitable
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Query, Response
from pydantic import BaseModel, Field

from .._errors import ErasePending
from .._logging import get_logger
from .._memory import AgentMemory
from .._operations.erase import ErasedThread
from .._twins import offload
from ..limits import DEFAULT_BUDGET_TOKENS, MAX_BUDGET_TOKENS, MAX_ID_BYTES, MAX_QUERY_LENGTH
from .requests import Limit, Offset, QueryText, long_text
from .responses import Context, Export, Page
from .routes import Routes

log = get_logger("agent_memory.http")

_MOST_THREADS_NAMED = 50

Budget = Annotated[int, Query(ge=0, le=MAX_BUDGET_TOKENS)]
Agent = Annotated[
    str | None, Query(max_length=MAX_ID_BYTES, description="Also this agent's own memory.")
]
Prefix = Annotated[str, Query(max_length=MAX_ID_BYTES, description="How the ids begin.")]

_PENDING: dict[int | str, dict[str, Any]] = {
    202: {"model": dict[str, int], "description": "Erased, but not yet scrubbed."}
}


class ContextRequest(BaseModel, extra="forbid"):
    query: Annotated[str, Field(max_length=MAX_QUERY_LENGTH), long_text(MAX_QUERY_LENGTH)] = ""
    budget_tokens: int = Field(DEFAULT_BUDGET_TOKENS, ge=0, le=MAX_BUDGET_TOKENS)
    agent: str | None = Field(None, min_length=1, max_length=MAX_ID_BYTES)


def add_routes(memory: AgentMemory, routes: Routes) -> None:
    @routes.admin.get("/users")
    async def list_users(prefix: Prefix = "", limit: Limit = 50, offset: Offset = 0) -> Page[str]:
        """The ids of all users, sorted."""
        found = await memory.alist_users(prefix, limit=limit + 1, offset=offset)
        return Page[str].of(found, limit, offset)

    @routes.user.get("/context")
    async def get_context(
        user_id: str,
        query: QueryText = "",
        budget_tokens: Budget = DEFAULT_BUDGET_TOKENS,
        agent: Agent = None,
    ) -> Context:
        """What all plugins know that bears on `query`, as text for the user's message."""
        text = await memory.acontext(user_id, query, budget_tokens, agent=agent)
        return Context(context=text)

    @routes.user.post("/context")
    async def find_context(user_id: str, asked: ContextRequest, agent: Agent = None) -> Context:
        """The same, with the query in the body, so that it stays out of URLs and their logs."""
        named = agent if asked.agent is None else asked.agent
        return await get_context(user_id, asked.query, asked.budget_tokens, named)

    @routes.user.get("/export", response_model=Export)
    async def export_user(user_id: str) -> Response:
        """All of the user's data, from every plugin, as `agent-memory import-user` takes it."""
        data = await memory.aexport_user(user_id)
        return Response(await offload(lambda: _as_json(data)), media_type="application/json")

    @routes.user.delete("/sessions/{session_id}", responses=_PENDING)
    async def erase_thread(user_id: str, session_id: str, response: Response) -> dict[str, int]:
        """Erase what is this user's of a conversation. Returns the counts by plugin.

        The header `Repeated-In` names up to 50 other threads that may still repeat its text.
        """
        counts = await _counts(memory.aerase_thread(session_id, user_id=user_id), response)
        if isinstance(counts, ErasedThread) and counts.repeated_in:
            named = (quote(thread, safe="") for thread in counts.repeated_in[:_MOST_THREADS_NAMED])
            response.headers["Repeated-In"] = ", ".join(named)
        return counts

    @routes.user.delete("", responses=_PENDING)
    async def erase_user(user_id: str, response: Response) -> dict[str, int]:
        """Erase the user from every plugin, with their keys. Returns the counts by plugin."""
        return await _counts(memory.aerase_user(user_id), response)


async def _counts(erasure: Awaitable[dict[str, int]], response: Response) -> dict[str, int]:
    try:
        return await erasure
    except ErasePending as pending:
        log.warning("erase_pending", error=str(pending))
        response.status_code = 202
        return pending.counts


def _as_json(data: object) -> bytes:
    # A thread's state may hold a lone surrogate, and this handler spells it as JSON does.
    return json.dumps(data, ensure_ascii=False).encode(errors="backslashreplace")
