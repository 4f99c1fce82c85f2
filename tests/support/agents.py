"""An agent with user memory and a scripted model, and short ways to talk to it."""

import re
import uuid

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver

from agent_memory_user import UserMemory
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel


def agent_for(memory, model, *, before=(), after=(), options=None, **settings):
    middleware = [*before, MemoryMiddleware(memory, **settings), *after]
    return create_agent(
        model, middleware=middleware, **{"checkpointer": InMemorySaver(), **(options or {})}
    )


def config(thread="monday", user="alice"):
    return {"configurable": {"thread_id": thread, "user_id": user}}


def call(name, **arguments):
    return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": uuid.uuid4().hex}])


def known(memory, user="alice"):
    return sorted(entry.content for entry in UserMemory(memory, user).recall(limit=100))


def transcript(memory, thread="monday", user="alice"):
    return [(t.speaker, t.text) for t in UserMemory(memory, user).session_history(thread)]


def sent_for(memory, question, *, recall=None, user="alice", **settings):
    """All that we give a model for a question in a new thread, with the tool's result if asked."""
    model = ScriptedModel(replies=[call("recall", query=recall)] if recall else [])
    agent = agent_for(memory, model, **{"record": False} | settings)
    agent.invoke({"messages": question}, config(uuid.uuid4().hex, user))
    texts = "\n".join(message.text for message in model.prompts[-1])
    return re.sub(r"\d{4}-\d\d-\d\d|[0-9a-f]{32}", "", texts.replace(question, "", 1))
