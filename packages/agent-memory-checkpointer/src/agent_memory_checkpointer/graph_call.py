"""The run that asks for a checkpoint: what it was given, and when it ends.

LangGraph tells a saver neither, so this finds the run's loop on the call stack. Like
`langgraph_private`, it relies on what LangGraph does not promise. If the loop is not found, runs no
longer wait for each other, and the one that is overtaken still gets `ThreadBusy`.
"""

import asyncio
import inspect
import threading
from collections.abc import Callable, Iterable
from contextlib import AsyncExitStack
from types import FrameType
from typing import Any, Protocol

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableConfig
from langgraph.channels.delta import DeltaChannel
from langgraph.types import Command

from .langgraph_private import CALL_KEY

_MOST_FRAMES = 16
"""Between LangGraph and the saver stand our sync wrapper, and perhaps a subclass or an adapter."""

_NEEDED = {"config", "durability", "input", "manager", "specs", "stack"}
"""The attributes of the loop that are used here."""


class Ending(Protocol):
    async def aend(self) -> None: ...

    def end(self) -> None: ...

    def abandon(self) -> None:
        """After a failure, a cancellation or a stream that was closed. It must not wait."""


class _OnError(BaseCallbackHandler):
    run_inline = True

    def __init__(self, then: Callable[[BaseException], None]) -> None:
        self._then = then

    def on_chain_error(self, error: BaseException, **kwargs: Any) -> None:
        self._then(error)


class GraphCall:
    """A call of `invoke` or `stream`, or with no `frame` one of `update_state`."""

    def __init__(self, frame: FrameType | None = None) -> None:
        self._stream = frame.f_back if frame else None
        self._loop: Any = frame.f_locals["self"] if frame else None
        self.caller = _task_or_thread()
        self.is_a_run = frame is not None
        self.names_a_checkpoint = self.resumes = False
        if loop := self._loop:
            self.names_a_checkpoint = bool(loop.config["configurable"].get("checkpoint_id"))
            answers = isinstance(loop.input, Command) and loop.input.resume is not None
            self.resumes = answers or (loop.input is None and not self.names_a_checkpoint)

    def share(self, key: str, value: object) -> None:
        """Put a value in the config that the run's subgraphs get."""
        if self._loop:
            self._loop.config["configurable"][key] = value

    def goes_on_past(self, channels: Iterable[str]) -> bool:
        """Whether the next checkpoint is sent while writes to these channels are under way."""
        loop = self._loop
        if not loop or loop.durability == "exit" or loop.config.get("max_concurrency"):
            return False
        return DeltaChannel not in map(type, map(loop.specs.get, channels))

    def is_at_rest(self) -> bool:
        """Whether it waits at a `yield`, with no node or write under way."""
        stream, submit = self._stream, getattr(self._loop, "submit", None)
        if stream is None or stream.f_back is not None or submit is None:
            return False
        return all(future.done() for future in list(submit.__self__.tasks))

    def at_end(self, ending: Ending) -> None:
        """Have one of its methods called after the run's last write."""
        loop, handlers = self._loop, self._loop.manager.handlers

        def detached() -> Ending:
            loop.manager.handlers = handlers
            self._loop = self._stream = None
            return ending

        def leave(failure: object, *_: object) -> None:
            return detached().abandon() if failure else detached().end()

        async def aleave(failure: object, *_: object) -> None:
            return detached().abandon() if failure else await detached().aend()

        if isinstance(loop.stack, AsyncExitStack):
            loop.stack.push_async_exit(aleave)
        else:
            loop.stack.push(leave)
        # A run that fails as it begins never unwinds that stack.
        loop.manager.handlers = [*handlers, _OnError(leave)]


def _task_or_thread() -> object:
    try:
        return asyncio.current_task()
    except RuntimeError:
        return threading.current_thread()


def graph_call(config: RunnableConfig) -> GraphCall | None:
    """The call for which the saver is asked now, if this is its first read."""
    given = config["configurable"]
    return given.pop(CALL_KEY) if isinstance(given.get(CALL_KEY), GraphCall) else _on_the_stack()


def note_graph_call(_saver: object, config: RunnableConfig) -> None:
    """For a read that is about to move to a worker, whose stack shows nothing."""
    if call := _on_the_stack():
        config["configurable"][CALL_KEY] = call


def _on_the_stack() -> GraphCall | None:
    frame = inspect.currentframe()
    for _ in range(_MOST_FRAMES):
        if frame is None:
            break
        if frame.f_globals.get("__name__", "").startswith("langgraph.pregel."):
            if frame.f_code.co_name in ("__enter__", "__aenter__"):
                is_known = vars(frame.f_locals["self"]).keys() >= _NEEDED
                return GraphCall(frame) if is_known else None
            return GraphCall() if frame.f_code.co_name.endswith("perform_superstep") else None
        frame = frame.f_back
    return None
