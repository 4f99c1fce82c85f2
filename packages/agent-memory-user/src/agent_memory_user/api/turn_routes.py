"""The routes of a turn, for a caller that talks to its model itself."""

from typing import Any

from fastapi import APIRouter

from agent_memory.http import Refusal, SignedIn

from ..turn.tool_calls import Form
from ..user import UserMemory
from . import requests, responses


def add_turn_routes(users: APIRouter, named: Any, caller: Any) -> None:
    @users.post("/sessions/{session_id}/prepare")
    async def prepare(
        session_id: str,
        body: requests.PrepareBody,
        user: UserMemory = named,
        asking: SignedIn = caller,
    ) -> responses.PreparedMessages:
        """Record the user's message, and return the messages to give the model, with memory."""
        _only_for_admins(asking, body.shared)
        return responses.PreparedMessages(messages=await user.aprepare(session_id, **dict(body)))

    @users.post("/sessions/{session_id}/reply")
    async def record_reply(
        session_id: str, body: requests.ReplyBody, user: UserMemory = named
    ) -> responses.ReplyRecorded:
        """Record what the model answered."""
        await user.arecord_reply(session_id, body.message)
        return responses.ReplyRecorded(recorded=True)

    @users.get("/tools")
    async def list_tools(
        form: Form = "openai", propose: bool = False, user: UserMemory = named
    ) -> responses.Found[dict[str, Any]]:
        """The tools, as that provider's API takes them."""
        return responses.Found(results=user.tool_schemas(form, propose=propose))

    @users.post("/tools/{name}")
    async def call_tool(
        name: str, body: requests.ToolCallBody, user: UserMemory = named, asking: SignedIn = caller
    ) -> responses.ToolOutput:
        """Run a model's call of a tool for this user, and return the text for the model."""
        _only_for_admins(asking, body.propose_to)
        return responses.ToolOutput(result=await user.acall_tool(name, **dict(body)))


def _only_for_admins(asking: SignedIn, shared: object) -> None:
    """A shared id is a user like any other, so whoever may name one can read anyone's memories."""
    if shared and not asking.admin:
        raise Refusal(403, "Only an admin may name a shared id")
