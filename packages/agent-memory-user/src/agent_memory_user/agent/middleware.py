"""The middleware that gives an agent its memory of each user."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, cast

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain_core.messages import AnyMessage
from langgraph.config import get_config
from langgraph.runtime import Runtime

from agent_memory import AgentMemory

from .exchange import Exchange
from .keeper import Keeper, Prepared
from .options import Options, Shared
from .request import extended
from .tools import memory_tools


class MemoryMiddleware(AgentMiddleware[AgentState[Any], Any, Any]):
    """Puts what is known of the user into each model call, and learns from each turn.

    The user is `agent_memory.user_id_of` the run's config. With none, nothing is read or stored.

    Args:
        memory: Where the memories are. The graph needs no saver or store of its own.
        budget_tokens: The most that one turn adds to the request.
        learn: Whether to learn from what the user says. Turns are recorded either way.
        tools: Whether the model gets the plugins' tools, such as `remember` and `recall`.
        record: Whether to record turns. Without that, nothing is learned either.
        history: Whether to show excerpts of past conversations.
        agent: The scope to write in. The agent reads that, and the user's general memory.
        shared: Ids whose memories are shown too, or a function from the run's config to them.
    """

    def __init__(
        self,
        memory: AgentMemory,
        budget_tokens: int = 800,
        learn: bool = True,
        tools: bool = True,
        *,
        record: bool = True,
        history: bool = True,
        agent: str | None = None,
        shared: Shared = (),
    ) -> None:
        self._keeper = Keeper(memory, Options(budget_tokens, learn, record, history, agent, shared))
        self._direct: set[str] = set()
        self.tools = memory_tools(memory, agent=agent, history=history) if tools else []

    @property
    def name(self) -> str:
        """Not the class's own: deepagents would put this in place of its `MemoryMiddleware`."""
        return "UserMemoryMiddleware" if super().name == "MemoryMiddleware" else super().name

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        """Call the model with the user's memory in the request."""
        prepared = self._keeper.before(get_config(), request.messages, _written(request))
        return handler(self._changed(request, prepared))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        """Call the model with the user's memory in the request."""
        prepared = await self._keeper.abefore(get_config(), request.messages, _written(request))
        return await handler(self._changed(request, prepared))

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        """Record the reply."""
        self._keeper.after(get_config(), state["messages"], self._reply_in(state))

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        """Record the reply."""
        # A client that hangs up once it has the reply must not cancel its recording.
        finish = self._keeper.aafter(get_config(), state["messages"], self._reply_in(state))
        await asyncio.shield(finish)

    def _changed(self, request: ModelRequest[Any], prepared: Prepared) -> ModelRequest[Any]:
        self._direct.update(
            tool.name for tool in request.tools if not isinstance(tool, dict) and tool.return_direct
        )
        return request.override(
            system_message=extended(request.system_message, prepared.system),
            messages=cast(list[AnyMessage], prepared.messages),
        )

    def _reply_in(self, state: AgentState[Any]) -> Callable[[Exchange], str]:
        structured = state.get("structured_response")
        return partial(Exchange.reply, structured=structured, direct=self._direct)


def _written(request: ModelRequest[Any]) -> set[str | None]:
    return {message.id for message in request.state["messages"]}
