"""The routes, and the check that each passes first."""

import json
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Request, Response

from agent_memory import AgentMemory, ErasePending, get_logger, offload
from agent_memory.limits import checked_id

from ..limits import MAX_LABEL, MAX_QUERY
from ..profiles import table as profiles
from ..records import MemoryEntry, Preferences, Session
from ..user import UserMemory
from . import requests, responses
from .errors import Refusal
from .health import add_health
from .route import MemoryRoute

log = get_logger("agent_memory_user")

MAX_PAGE = 1000
MAX_OFFSET = 10**9
MAX_BUDGET = 100_000

UserId = Annotated[str, Path(description="Percent-encoded, a slash as `%2F`.")]
Words = Annotated[str, Query(max_length=MAX_QUERY), requests.at_most(MAX_QUERY)]
Category = Annotated[str, Query(max_length=MAX_LABEL, description="Only this category.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
Offset = Annotated[int, Query(ge=0, le=MAX_OFFSET)]
Budget = Annotated[int, Query(ge=0, le=MAX_BUDGET)]


async def _never() -> bool:
    return False


def create_router(
    memory: AgentMemory,
    current_user: Callable[..., Any],
    is_admin: Callable[..., Any] | None = None,
) -> APIRouter:
    """The routes, for an app that has its own authentication.

    Args:
        memory: What is served. The plugin `user_memory` must be enabled.
        current_user: A FastAPI dependency that returns the caller's id. For a stranger it raises,
            or returns `None`, which gives 401.
        is_admin: A dependency that returns `True` if the caller may reach every user's data.
    """

    async def caller(signed_in: Annotated[Any, Depends(current_user)]) -> str:
        if signed_in is None or signed_in == "":
            raise Refusal(401, "Not authenticated")
        return checked_id(signed_in, "The result of current_user")

    async def admin(
        _: Annotated[str, Depends(caller)], verdict: Annotated[Any, Depends(is_admin or _never)]
    ) -> bool:
        return verdict is True

    async def permitted(
        user_id: UserId,
        asking: Annotated[str, Depends(caller)],
        any_user: Annotated[bool, Depends(admin)],
    ) -> UserMemory:
        if user_id != asking and not any_user:
            raise Refusal(403, "Access denied to other user's memory")
        return UserMemory(memory, user_id)

    users = APIRouter(
        prefix="/users/{user_id}",
        route_class=MemoryRoute,
        responses=responses.refusals(401, 403, 422, 503),
    )
    for add_routes in (_memories, _person, _whole_user):
        add_routes(users, memory, Depends(permitted))
    router = APIRouter(tags=["memory"])
    router.include_router(users)
    add_health(router, memory, admin)
    return router


def _memories(users: APIRouter, memory: AgentMemory, permitted: Any) -> None:
    @users.post(
        "/memory",
        responses=responses.refusals(410, 413),
        openapi_extra=requests.described(requests.MemoryBody),
    )
    async def remember(request: Request, user: UserMemory = permitted) -> responses.Remembered:
        """Store a memory. A repeat gives the id of the one that is there."""
        body = await requests.read(request, requests.MemoryBody)
        given = {name: value for name, value in body if value is not None}
        return responses.Remembered(memory_id=await user.aremember(**given))

    @users.get("/memory")
    async def list_memories(
        category: Category = "", limit: Limit = 50, offset: Offset = 0, user: UserMemory = permitted
    ) -> responses.Page[MemoryEntry]:
        """The current memories, newest first."""
        found = await user.alist_memories(category or None, limit=limit + 1, offset=offset)
        return responses.Page[MemoryEntry].of(found, limit, offset)

    @users.get("/memory/search")
    async def search_memories(
        query: Words = "", category: Category = "", limit: Limit = 10, user: UserMemory = permitted
    ) -> responses.Found:
        """The memories that best match `query` or, with none, the most important."""
        return responses.Found(results=await user.arecall(query, category or None, limit))

    @users.delete("/memory/{memory_id}", responses=responses.refusals(404))
    async def forget(memory_id: str, user: UserMemory = permitted) -> responses.Deleted:
        """Delete one memory."""
        if not await user.aforget(memory_id):
            raise Refusal(404, "Memory not found")
        return responses.Deleted(deleted=True)


def _person(users: APIRouter, memory: AgentMemory, permitted: Any) -> None:
    @users.get("/preferences")
    async def get_preferences(user: UserMemory = permitted) -> Preferences:
        """The user's preferences, over the defaults."""
        return await user.aload_preferences()

    @users.put(
        "/preferences",
        responses=responses.refusals(410, 413),
        openapi_extra=requests.described(requests.PreferenceBody),
    )
    async def set_preference(request: Request, user: UserMemory = permitted) -> responses.Updated:
        """Set one preference."""
        body = await requests.read(request, requests.PreferenceBody)
        await user.aupdate_preference(body.key, body.value)
        return responses.Updated(updated=True)

    @users.get("/profile")
    async def get_profile(user: UserMemory = permitted) -> responses.UserProfile:
        """The profile. For a user who has none it is blank, and none is made."""
        found = await memory.user_memory.db.aread(lambda tx: profiles.load(tx, user.user_id))
        return responses.UserProfile(**vars(found) if found else {"user_id": user.user_id})

    @users.get("/sessions")
    async def list_sessions(
        limit: Limit = 50, offset: Offset = 0, user: UserMemory = permitted
    ) -> responses.Page[Session]:
        """The user's sessions, the one with the latest turn first."""
        found = await user.asessions(limit=limit + 1, offset=offset)
        return responses.Page[Session].of(found, limit, offset)

    @users.get("/summary")
    async def get_summary(user: UserMemory = permitted) -> responses.Summary:
        """A Markdown report on the user."""
        return responses.Summary(summary=await user.asummary())


def _whole_user(users: APIRouter, memory: AgentMemory, permitted: Any) -> None:
    @users.get("/context")
    async def get_context(
        query: Words = "", budget_tokens: Budget = 800, user: UserMemory = permitted
    ) -> responses.Context:
        """What all plugins know that bears on `query`, as a section of a system prompt."""
        return responses.Context(context=await memory.acontext(user.user_id, query, budget_tokens))

    @users.get("/export", response_model=responses.Export)
    async def export_user(user: UserMemory = permitted) -> Response:
        """All of the user's data, from every plugin, as `agent-memory import-user` takes it."""
        data = await memory.aexport_user(user.user_id)
        if "left_out" in data:  # The reasons may name files.
            data["left_out"] = dict.fromkeys(data["left_out"], "See the server's log")
        return Response(await offload(lambda: _as_json(data)), media_type="application/json")

    @users.delete(
        "",
        responses={202: {"model": dict[str, int], "description": "Erased, but not yet scrubbed."}},
    )
    async def erase_user(response: Response, user: UserMemory = permitted) -> dict[str, int]:
        """Erase the user from every plugin, with their keys. Returns the counts by plugin."""
        try:
            return await memory.aerase_user(user.user_id)
        except ErasePending as pending:
            log.warning("erase_pending", error=str(pending))
            response.status_code = 202
            return pending.counts


def _as_json(data: object) -> bytes:
    # A thread's state may hold a lone surrogate, and this handler spells it as JSON does.
    return json.dumps(data, ensure_ascii=False).encode(errors="backslashreplace")
