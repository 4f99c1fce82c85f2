"""The routes under `/users/{user_id}`."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query

from agent_memory import AgentMemory
from agent_memory.http import Limit, Offset, Page, QueryText, Refusal, Routes, refusals

from ..limits import MAX_LABEL
from ..profiles import table as profiles
from ..records import MemoryEntry, Preferences, Session
from ..user import UserMemory
from . import requests, responses

Category = Annotated[str, Query(max_length=MAX_LABEL, description="Only this category.")]


def add_routes(memory: AgentMemory, routes: Routes) -> None:
    async def named(user_id: str) -> UserMemory:
        return UserMemory(memory, user_id)

    _memories(routes.user, Depends(named))
    _person(routes.user, memory, Depends(named))


def _memories(users: APIRouter, named: Any) -> None:
    @users.post("/memory")
    async def remember(body: requests.MemoryBody, user: UserMemory = named) -> responses.Remembered:
        """Store a memory. A repeat gives the id of the one that is there."""
        given = {name: value for name, value in body if value is not None}
        return responses.Remembered(memory_id=await user.aremember(**given))

    @users.get("/memory")
    async def list_memories(
        category: Category = "", limit: Limit = 50, offset: Offset = 0, user: UserMemory = named
    ) -> Page[MemoryEntry]:
        """The current memories, newest first."""
        found = await user.alist_memories(category or None, limit=limit + 1, offset=offset)
        return Page[MemoryEntry].of(found, limit, offset)

    @users.get("/memory/search")
    async def search_memories(
        query: QueryText = "", category: Category = "", limit: Limit = 10, user: UserMemory = named
    ) -> responses.Found:
        """The memories that best match `query` or, with none, the most important."""
        return responses.Found(results=await user.arecall(query, category or None, limit))

    @users.delete("/memory/{memory_id}", responses=refusals(404))
    async def forget(memory_id: str, user: UserMemory = named) -> responses.Deleted:
        """Delete one memory."""
        if not await user.aforget(memory_id):
            raise Refusal(404, "Memory not found")
        return responses.Deleted(deleted=True)


def _person(users: APIRouter, memory: AgentMemory, named: Any) -> None:
    @users.get("/preferences")
    async def get_preferences(user: UserMemory = named) -> Preferences:
        """The user's preferences, over the defaults."""
        return await user.aload_preferences()

    @users.put("/preferences")
    async def set_preference(
        body: requests.PreferenceBody, user: UserMemory = named
    ) -> responses.Updated:
        """Set one preference."""
        await user.aupdate_preference(body.key, body.value)
        return responses.Updated(updated=True)

    @users.get("/profile")
    async def get_profile(user: UserMemory = named) -> responses.UserProfile:
        """The profile. For a user who has none it is blank, and none is made."""
        found = await memory.user_memory.db.aread(lambda tx: profiles.load(tx, user.user_id))
        return responses.UserProfile(**vars(found) if found else {"user_id": user.user_id})

    @users.get("/sessions")
    async def list_sessions(
        limit: Limit = 50, offset: Offset = 0, user: UserMemory = named
    ) -> Page[Session]:
        """The user's sessions, the one with the latest turn first."""
        found = await user.asessions(limit=limit + 1, offset=offset)
        return Page[Session].of(found, limit, offset)

    @users.get("/summary")
    async def get_summary(user: UserMemory = named) -> responses.Summary:
        """A Markdown report on the user."""
        return responses.Summary(summary=await user.asummary())
