"""The agent that the commands `demo` and `chat` talk to."""

from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langgraph.pregel import Pregel

from agent_memory import AgentMemory

from ..agent.middleware import MemoryMiddleware


def assistant(model: BaseChatModel, memory: AgentMemory) -> Pregel[Any, Any, Any, Any]:
    """An agent that keeps its threads, and what it learns of each user, in `memory`."""
    return create_agent(
        model,
        system_prompt="You are a helpful assistant.",
        checkpointer=memory.checkpointer,
        middleware=[MemoryMiddleware(memory)],
    )
