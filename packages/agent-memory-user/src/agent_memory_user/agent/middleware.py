"""The middleware that gives an agent its memory of each user."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain_core.messages import AnyMessage, HumanMessage, SystemMessage
from langgraph.config import get_config
from langgraph.runtime import Runtime

from agent_memory import AgentMemory, InvalidInput, PluginDisabled, blocking, get_logger, user_id_of

from .. import UserMemory
from .exchange import Said, latest_from_user, query_of, text_of, was_summarized_away
from .tools import memory_tools

log = get_logger("agent_memory_user")


class MemoryMiddleware(AgentMiddleware[AgentState[Any], Any, Any]):
    """Puts what is known of the user into each model call, and learns from each turn.

    The user is `agent_memory.user_id_of` the run's config. With none, nothing is read or stored.

    Args:
        memory: Where the memories are. The graph needs no saver or store of its own.
        budget_tokens: The most that is added to the system prompt.
        learn: Whether to learn from what the user says. Turns are recorded either way.
        tools: Whether to give the model the tools `remember`, `recall` and `forget`.
    """

    def __init__(
        self, memory: AgentMemory, budget_tokens: int = 800, learn: bool = True, tools: bool = True
    ) -> None:
        if not isinstance(memory, AgentMemory):
            raise InvalidInput(f"memory must be an AgentMemory, not {type(memory).__name__}.")
        if not isinstance(budget_tokens, int) or budget_tokens < 0:
            raise InvalidInput("budget_tokens must be a whole number, 0 or more.")
        self._memory = memory
        self._budget_tokens = budget_tokens
        self._learn = learn
        self._warned: set[str] = set()
        self.tools = memory_tools(memory) if tools else []

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        """Call the model with the user's memory in its system prompt."""
        return handler(self._prepare(request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        """Call the model with the user's memory in its system prompt."""
        return await handler(await self._aprepare(request))

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        """Record the reply, and learn from the turn."""
        self._finish(state["messages"])

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        """Record the reply, and learn from the turn."""
        # A client that hangs up once it has the reply must not cancel what was to be learned.
        await asyncio.shield(self._afinish(state["messages"]))

    async def _aprepare(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        if (user_id := self._user_id()) is None:
            return request
        messages = request.state["messages"]
        # Recorded here, the user's words outlast a failed run and a summary, and other middleware
        # has already had its chance to redact them.
        if messages and isinstance(messages[-1], HumanMessage):
            with self._unless_disabled():
                await UserMemory(self._memory, user_id)._arecord(
                    _session_id(), latest_from_user(messages)
                )
        known = await self._memory.acontext(user_id, query_of(messages), self._budget_tokens)
        if not known:
            return request
        return request.override(system_message=_extended(request.system_message, known))

    async def _afinish(self, messages: Sequence[AnyMessage]) -> None:
        if (user_id := self._user_id()) is None:
            return
        with self._unless_disabled():
            user, session_id = UserMemory(self._memory, user_id), _session_id()
            turns = asked = latest_from_user(messages)
            if was_summarized_away(messages):
                asked = await _unanswered(user, session_id)
            if not asked:
                return
            reply = "" if isinstance(messages[-1], HumanMessage) else text_of(messages[-1])
            if reply:
                turns = [*turns, Said(f"{asked[-1].source_id}:reply", "assistant", reply)]
            added = await user._arecord(session_id, turns)
            if self._learn and (not reply or added[-1]):
                for said in asked:
                    await user.alearn_from_interaction(said.text, reply)

    _prepare = blocking(_aprepare)
    _finish = blocking(_afinish)

    def _user_id(self) -> str | None:
        user_id = user_id_of(get_config())
        if user_id is None:
            self._warn_once("no_user", 'Pass user_id in config["configurable"] or in context=.')
        return user_id

    @contextmanager
    def _unless_disabled(self) -> Iterator[None]:
        """Switching user memory off must not take the agent down with it."""
        try:
            yield
        except PluginDisabled:
            self._warn_once("user_memory_disabled", "Enable the plugin user_memory.")

    def _warn_once(self, event: str, remedy: str) -> None:
        if event not in self._warned:
            self._warned.add(event)
            log.warning(event, hint=f"The agent runs without user memory. {remedy}")


def _session_id() -> str:
    thread_id = get_config().get("configurable", {}).get("thread_id")
    return "default" if thread_id in (None, "") else str(thread_id)


async def _unanswered(user: UserMemory, session_id: str) -> list[Said]:
    """The session's last turns, as far back as they are the user's."""
    asked: list[Said] = []
    for turn in reversed(await user.asession_history(session_id)):
        if turn.speaker != "user":
            break
        asked.append(Said(turn.id, turn.speaker, turn.text))
    return asked[::-1]


def _extended(system: SystemMessage | None, text: str) -> SystemMessage:
    """The memory goes last, so that a provider's cache of the fixed prompt stays valid."""
    if system is None or not system.content:
        return SystemMessage(text)
    if isinstance(system.content, str):
        return system.model_copy(update={"content": f"{system.content}\n\n{text}"})
    block = {"type": "text", "text": f"\n\n{text}"}
    return system.model_copy(update={"content": [*system.content, block]})
