"""Middleware for `langchain.agents.create_agent`."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.cache.base import FullKey
from langgraph.types import Command

from agent_memory import AgentMemory, InvalidInput, get_logger, user_id_of

from . import clock
from .store import Store

__all__ = ["ToolCacheMiddleware"]

log = get_logger("agent_memory.store")

_Answer = ToolMessage | Command[Any]
_Call = tuple[str | None, FullKey]
_KEPT = ("content", "artifact", "additional_kwargs", "response_metadata")
_PATIENCE = 60
"""Seconds that a call waits for the same call, before it runs the tool itself."""


class ToolCacheMiddleware(AgentMiddleware[Any, Any]):
    """Runs each of `tools` once for the same user and arguments, until `ttl_minutes` have passed.

    Errors and `Command`s are never cached. With `ttl_minutes=None` the store's `ttl_days` applies.
    """

    def __init__(
        self, memory: AgentMemory, tools: Iterable[str | BaseTool], ttl_minutes: float | None = 60
    ) -> None:
        if isinstance(tools, str | BaseTool):
            raise InvalidInput("tools must be a list of names, such as ['weather'].")
        clock.lifetime(ttl_minutes)
        self._names = frozenset(tool if isinstance(tool, str) else tool.name for tool in tools)
        self._seconds = ttl_minutes and ttl_minutes * 60
        self._results = memory.service(Store)._results("tool")
        self._running: dict[tuple[_Call, object], Future[None]] = {}

    @property
    def name(self) -> str:
        """Names its tools, since an agent refuses two middleware of one name."""
        return f"ToolCacheMiddleware[{','.join(sorted(self._names))}]"

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Answer]
    ) -> _Answer:
        """Answer from the cache, or run the tool and keep its result."""
        if (call := self._identify(request)) is None:
            return handler(request)
        user_id, key = call
        with self._turn(call, None) as earlier:
            if earlier:
                wait([earlier], _PATIENCE)
            if hit := self._results.get(user_id, [key]):
                return _replay(request, hit[key])
            answer = handler(request)
            if kept := self._keep(answer):
                self._results.set(user_id, {key: (kept, self._seconds)})
            return answer

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Answer]]
    ) -> _Answer:
        """`wrap_tool_call`, for an agent that runs on an event loop."""
        if (call := self._identify(request)) is None:
            return await handler(request)
        user_id, key = call
        with self._turn(call, asyncio.get_running_loop()) as earlier:
            if earlier:
                await asyncio.wait([asyncio.wrap_future(earlier)], timeout=_PATIENCE)
            if hit := await self._results.aget(user_id, [key]):
                return _replay(request, hit[key])
            answer = await handler(request)
            if kept := self._keep(answer):
                await self._results.aset(user_id, {key: (kept, self._seconds)})
            return answer

    def _identify(self, request: ToolCallRequest) -> _Call | None:
        name = request.tool_call["name"]
        if name not in self._names:
            return None
        try:
            arguments = json.dumps(request.tool_call["args"], sort_keys=True)
        except (TypeError, ValueError):
            log.warning("result_not_cached", tool=name, cause="its arguments are not JSON")
            return None
        digest = hashlib.sha256(arguments.encode()).hexdigest()
        return user_id_of(request.runtime.config), ((name,), digest)

    @contextmanager
    def _turn(self, call: _Call, loop: object) -> Iterator[Future[None] | None]:
        """Gives the same call to wait for, if one is under way: models do ask twice at once.

        Only calls on one loop, or on none, wait for each other: a sync caller may be blocking
        the very loop that it would wait for.
        """
        mine: Future[None] = Future()
        first = self._running.setdefault((call, loop), mine)
        try:
            yield None if first is mine else first
        finally:
            if first is mine:
                del self._running[call, loop]
                mine.set_result(None)

    def _keep(self, answer: _Answer) -> dict[str, Any] | None:
        if not isinstance(answer, ToolMessage) or answer.status == "error":
            return None
        kept = {field: getattr(answer, field) for field in _KEPT}
        try:
            self._results.serde.dumps_typed(kept)
        except TypeError:
            log.warning("result_not_cached", tool=answer.name, cause="it cannot be serialized")
            return None
        return kept


def _replay(request: ToolCallRequest, kept: dict[str, Any]) -> ToolMessage:
    return ToolMessage(**kept, name=request.tool_call["name"], tool_call_id=request.tool_call["id"])
