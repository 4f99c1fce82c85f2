"""The routes under `/users/{user_id}`."""

from typing import Any, TypeVar

from fastapi import APIRouter, Depends
from pydantic import Json

from agent_memory import AgentMemory
from agent_memory.http import Limit, Offset, Page, QueryText, Refusal, Routes, refusals
from agent_memory.limits import checked

from ..results import MemoryEntry, Preferences, Session, Turn
from ..user import UserMemory
from . import requests, responses
from .requests import Agent, Category, Tags, Time, Where
from .turn_routes import add_turn_routes

T = TypeVar("T")


def add_routes(memory: AgentMemory, routes: Routes) -> None:
    async def named(user_id: str, agent: Agent = None) -> UserMemory:
        return UserMemory(memory, user_id, agent=agent)

    for add in (_memories, _one_memory, _sessions, _person):
        add(routes.user, Depends(named))
    add_turn_routes(routes.user, Depends(named), routes.caller)
    _proposals(routes.admin, Depends(named))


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
        query: QueryText = "",
        category: Category = "",
        tag: Tags = (),
        where: Where = "",
        since: Time = "",
        until: Time = "",
        as_of: Time = "",
        limit: Limit = 10,
        user: UserMemory = named,
    ) -> responses.Found[MemoryEntry]:
        """The memories that best match `query` or, with none, the most important."""
        found = await user.arecall(
            query,
            category or None,
            limit,
            tags=tag,
            where=checked(Json[dict[str, Any]], where, "where") if where else None,
            since=since or None,
            until=until or None,
            as_of=as_of or None,
        )
        return responses.Found[MemoryEntry](results=found)

    @users.post("/memory/search")
    async def recall(
        body: requests.MemorySearchBody, user: UserMemory = named
    ) -> responses.Found[MemoryEntry]:
        """The same search, with its text in the body."""
        return responses.Found[MemoryEntry](results=await user.arecall(**dict(body)))


def _one_memory(users: APIRouter, named: Any) -> None:
    path = "/memory/{memory_id}"

    @users.get(path, responses=refusals(404))
    async def get_memory(memory_id: str, user: UserMemory = named) -> MemoryEntry:
        """One memory, with its source."""
        return _found(await user.aget(memory_id), "Memory")

    @users.patch(path, responses=refusals(404))
    async def update_memory(
        memory_id: str, body: requests.ChangeBody, user: UserMemory = named
    ) -> MemoryEntry:
        """Change the fields that are given. The id stays, and the old wording becomes a version."""
        _found(await user.aget(memory_id), "Memory")
        return await user.aupdate(memory_id, **body.model_dump(exclude_unset=True))

    @users.get(path + "/versions", responses=refusals(404))
    async def list_versions(
        memory_id: str, user: UserMemory = named
    ) -> responses.Found[MemoryEntry]:
        """Its earlier wordings and the present one, oldest first."""
        versions = _found(await user.aversions(memory_id), "Memory")
        return responses.Found[MemoryEntry](results=versions)

    @users.delete(path, responses=refusals(404))
    async def forget(memory_id: str, user: UserMemory = named) -> responses.Deleted:
        """Delete one memory, or one turn with what only it taught."""
        _found(await user.aforget(memory_id), "Memory")
        return responses.Deleted(deleted=True)


def _sessions(users: APIRouter, named: Any) -> None:
    @users.get("/sessions")
    async def list_sessions(
        limit: Limit = 50, offset: Offset = 0, user: UserMemory = named
    ) -> Page[Session]:
        """The user's sessions, the one with the latest turn first."""
        found = await user.asessions(limit=limit + 1, offset=offset)
        return Page[Session].of(found, limit, offset)

    @users.get("/sessions/{session_id}", responses=refusals(404))
    async def list_turns(
        session_id: str,
        limit: Limit = 50,
        offset: Offset = 0,
        tools: bool = False,
        user: UserMemory = named,
    ) -> Page[Turn]:
        """The turns of one session, oldest first."""
        found = await user.asession_history(session_id, limit=limit + 1, offset=offset, tools=tools)
        return Page[Turn].of(found if offset else _found(found, "Session"), limit, offset)

    @users.post("/sessions/{session_id}")
    async def add_conversation(
        session_id: str, body: requests.ConversationBody, user: UserMemory = named
    ) -> responses.Found[MemoryEntry]:
        """Record messages, and return what was learned from them. A repeat adds nothing."""
        learned = await user.aadd_conversation(session_id, **body.model_dump(exclude_unset=True))
        return responses.Found[MemoryEntry](results=learned)

    @users.get("/turns/search")
    async def search_turns(
        query: QueryText = "",
        since: Time = "",
        until: Time = "",
        limit: Limit = 10,
        tools: bool = False,
        user: UserMemory = named,
    ) -> responses.Found[Turn]:
        """The turns that best match `query`, from all sessions."""
        found = await user.asearch_history(
            query, limit, since=since or None, until=until or None, tools=tools
        )
        return responses.Found[Turn](results=found)

    @users.post("/turns/search")
    async def search_history(
        body: requests.TurnSearchBody, user: UserMemory = named
    ) -> responses.Found[Turn]:
        """The same search, with its text in the body."""
        return responses.Found[Turn](results=await user.asearch_history(**dict(body)))


def _person(users: APIRouter, named: Any) -> None:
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
        found = await user.aget_profile()
        return responses.UserProfile(**vars(found) if found else {"user_id": user.user_id})

    @users.get("/summary")
    async def get_summary(user: UserMemory = named) -> responses.Summary:
        """A Markdown report on the user."""
        return responses.Summary(summary=await user.asummary())

    @users.post("/clear")
    async def clear_user(user: UserMemory = named) -> responses.Deleted:
        """Delete the user's memories, turns, profile and preferences. They can go on chatting."""
        await user.aclear()
        return responses.Deleted(deleted=True)


def _proposals(admins: APIRouter, named: Any) -> None:
    path = "/users/{user_id}/proposals"

    async def waiting(shared: UserMemory, proposal_id: str) -> None:
        _found([each for each in await shared.aproposals() if each.id == proposal_id], "Proposal")

    @admins.get(path)
    async def list_proposals(shared: UserMemory = named) -> responses.Found[MemoryEntry]:
        """What users have proposed for this shared id, oldest first."""
        return responses.Found[MemoryEntry](results=await shared.aproposals())

    @admins.post(path + "/{proposal_id}/accept", responses=refusals(404))
    async def accept_proposal(proposal_id: str, shared: UserMemory = named) -> MemoryEntry:
        """Make a proposal a memory of this shared id."""
        await waiting(shared, proposal_id)
        return await shared.aaccept(proposal_id)

    @admins.delete(path + "/{proposal_id}", responses=refusals(404))
    async def refuse_proposal(proposal_id: str, shared: UserMemory = named) -> responses.Deleted:
        """Refuse a proposal. Its user keeps their own memory."""
        await waiting(shared, proposal_id)
        await shared.aforget(proposal_id)
        return responses.Deleted(deleted=True)


def _found(result: T | None, kind: str) -> T:
    if not result:
        raise Refusal(404, f"{kind} not found")
    return result
