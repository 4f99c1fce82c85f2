"""The middleware that gives an agent its memory of each user."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Awaitable, Callable, Collection
from typing import Any, cast

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain_core.messages import AnyMessage
from langgraph.config import get_config
from langgraph.runtime import Runtime

from agent_memory import AgentMemory, blocking
from agent_memory.limits import DEFAULT_BUDGET_TOKENS

from ..turn import Exchange, Options
from .adapter import Adapter
from .shared import Shared, checked_shared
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
        history: Whether to show passages of past conversations.
        agent: The scope to write in. The agent reads that, and the user's general memory.
        shared: Ids whose memories are shown too, or a function from the run's config to them.
        record_results: The tools whose results are recorded with their calls.
        propose: Whether the tool `remember` may propose a memory for the first shared id.
    """

    def __init__(
        self,
        memory: AgentMemory,
        budget_tokens: int = DEFAULT_BUDGET_TOKENS,
        learn: bool = True,
        tools: bool = True,
        *,
        record: bool = True,
        history: bool = True,
        agent: str | None = None,
        shared: Shared = (),
        record_results: Collection[str] = (),
        propose: bool = False,
    ) -> None:
        options = Options(budget_tokens, learn, record, history, agent, record_results)
        shared = checked_shared(shared)
        self._adapter = Adapter(memory, options, shared)
        self._direct: set[str] = set()
        given: dict[str, Any] = {"history": history, "shared": shared, "propose": propose}
        self.tools = memory_tools(memory, agent=agent, **given) if tools else []

    @property
    def name(self) -> str:
        """Not the class's own: deepagents would put this in place of its `MemoryMiddleware`."""
        return "UserMemoryMiddleware" if super().name == "MemoryMiddleware" else super().name

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        """Call the model with the user's memory in the request."""
        return handler(self._with_memory(get_config(), request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        """Call the model with the user's memory in the request."""
        return await handler(await self._awith_memory(get_config(), request))

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        """Record the reply."""
        self._adapter.after(get_config(), state["messages"], self._reply_in(state))

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        """Record the reply."""
        # A client that hangs up once it has the reply must not cancel its recording.
        finish = self._adapter.aafter(get_config(), state["messages"], self._reply_in(state))
        await asyncio.shield(finish)

    async def _awith_memory(self, config: Any, request: ModelRequest[Any]) -> ModelRequest[Any]:
        tools = request.tools
        self._direct.update(t.name for t in tools if not isinstance(t, dict) and t.return_direct)
        offered = [
            tool if isinstance(tool, dict) else (tool.name, tool.description) for tool in tools
        ]
        preamble = repr((request.system_message and request.system_message.content, offered))
        state = request.state["messages"]
        sent = await self._adapter.abefore(config, request.messages, preamble, state)
        return request.override(messages=cast(list[AnyMessage], sent.messages))

    _with_memory = blocking(_awith_memory)

    def _reply_in(self, state: AgentState[Any]) -> Callable[[Exchange], str]:
        return lambda exchange: _reply(exchange, state.get("structured_response"), self._direct)


def _reply(exchange: Exchange, structured: object, direct: Collection[str]) -> str:
    """The text that the user got. `direct` names the tools whose result ends a run."""
    last = exchange.after[-1]
    if last.role == "assistant":
        return "" if last.calls or last.generated else last.text
    if not last.results or (result := last.results[0]).failed:
        return ""
    if last.name in direct:
        return result.text
    calls = (call for each in exchange.after for call in each.calls if call.id == result.call_id)
    arguments = next((call.arguments for call in calls), None)
    is_it = arguments == structured or last.name == type(structured).__name__
    if structured is not None and arguments and is_it:
        return json.dumps(arguments, ensure_ascii=False, default=str)
    return ""
