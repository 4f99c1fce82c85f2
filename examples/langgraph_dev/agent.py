"""An agent that remembers its users, and keeps their notes in the store."""

import os
from uuid import uuid4

from database import memory
from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from scripted import ScriptedModel

from agent_memory import user_id_of
from agent_memory_store import user_namespace
from agent_memory_user.agent import MemoryMiddleware

NO_USER = "This run has no user_id, so it has no notes."


@tool
async def save_note(text: str, runtime: ToolRuntime) -> str:
    """Keep a note for the user."""
    if (user_id := user_id_of(runtime.config)) is None:
        return NO_USER
    await runtime.store.aput(user_namespace(user_id, "notes"), uuid4().hex, {"text": text})
    return "Noted."


@tool
async def find_notes(query: str, runtime: ToolRuntime) -> str:
    """Search the user's notes."""
    if (user_id := user_id_of(runtime.config)) is None:
        return NO_USER
    found = await runtime.store.asearch(user_namespace(user_id, "notes"), query=query, limit=5)
    return "\n".join(str(item.value.get("text", "")) for item in found) or "No note matches."


# The server brings the checkpointer and the store, and refuses a graph that has its own.
graph = create_agent(
    os.environ.get("AGENT_MODEL") or ScriptedModel(),
    tools=[save_note, find_notes],
    system_prompt="You are a helpful assistant.",
    middleware=[MemoryMiddleware(memory)],
)
