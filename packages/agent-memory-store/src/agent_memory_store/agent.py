"""Middleware for `langchain.agents.create_agent`."""

import asyncio
import hashlib
import json
import time
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator
from concurrent.futures import Future, wait
from typing import Any, Self

from langchain.agents.middleware import AgentMiddleware, ToolCallRequest
from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.cache.base import FullKey
from langgraph.types import Command

from agent_memory import AgentMemory, InvalidInput, get_logger, user_id_of

from .cache.results import Results
from .limits import lifetime
from .store import tables_of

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
        lifetime(ttl_minutes)
        self._names = frozenset(tool if isinstance(tool, str) else tool.name for tool in tools)
        self._seconds = ttl_minutes and ttl_minutes * 60
        tables = tables_of(memory)
        self._results = Results(tables.db, "tool", tables.planner.default_ttl)
        self._running: dict[Hashable, Future[bool]] = {}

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
        with _Turn(self._running, (call, None)) as turn:
            for earlier, patience in turn.waits():
                wait([earlier], patience)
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
        with _Turn(self._running, (call, asyncio.get_running_loop())) as turn:
            for earlier, patience in turn.waits():
                await asyncio.wait([asyncio.wrap_future(earlier)], timeout=patience)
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


class _Turn:
    """Has equal calls wait for the first of them: models do ask twice at once.

    If that one is cancelled or raises, one other takes its place. Only calls on one loop, or on
    none, wait for each other: a sync caller may be blocking the very loop that it would wait for.
    """

    def __init__(self, running: dict[Hashable, Future[bool]], call: Hashable) -> None:
        self._running, self._call = running, call
        self._answered: Future[bool] = Future()

    def __enter__(self) -> Self:
        return self

    def waits(self) -> Iterator[tuple[Future[bool], float]]:
        """Each call to wait for, and for how many seconds."""
        deadline = time.monotonic() + _PATIENCE
        while (first := self._running.setdefault(self._call, self._answered)) is not self._answered:
            yield first, deadline - time.monotonic()
            if not first.done() or first.result():
                return

    def __exit__(self, error_type: object, *_: object) -> None:
        if self._running.get(self._call) is self._answered:
            del self._running[self._call]
            self._answered.set_result(error_type is None)


def _replay(request: ToolCallRequest, kept: dict[str, Any]) -> ToolMessage:
    return ToolMessage(**kept, name=request.tool_call["name"], tool_call_id=request.tool_call["id"])
