"""Calling the chat model, in whichever way its server takes."""

from __future__ import annotations

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent import futures
from functools import cached_property
from typing import TYPE_CHECKING, Any

from agent_memory import get_logger, offload

from ..settings import UserMemorySettings
from .answer import IN_WORDS, Answer, MemoryChanges, believed, parse
from .question import Question

if TYPE_CHECKING:
    from langchain_core.runnables import RunnableConfig

log = get_logger("agent_memory.user_memory")

TIMEOUT = 60.0
"""Seconds to wait for the model."""

HEARTBEAT = 3.0


class _Unbuilt(Exception):
    """No model could be made of the name. Unlike other errors, this quotes no conversation."""


class Extractor:
    """Asks a chat model, or the model of that name, what some turns teach."""

    def __init__(self, model: Any, instructions: str = "") -> None:
        self._given, self._instructions = model, instructions
        self._takes_schema: bool | None = None

    async def ask(
        self, question: Question, heartbeat: Callable[[], Awaitable[object]] | None = None
    ) -> Answer | None:
        """The answer, or `None` if the model failed. `heartbeat` is called while it takes long."""
        asking = _in_background(lambda: believed(self._changes(question), question))
        deadline = time.monotonic() + TIMEOUT
        while (left := deadline - time.monotonic()) > 0:
            if await _is_done(asking, min(left, HEARTBEAT)):
                break
            if heartbeat:
                await heartbeat()
        outcome = asking.result() if asking.done() else TimeoutError()
        if isinstance(outcome, Answer):
            return outcome
        # The error's own text may quote the conversation.
        log.warning("extractor_failed", error=type(outcome).__name__, hint=_cause(outcome))
        return None

    @cached_property
    def _model(self) -> Any:
        if not isinstance(self._given, str):
            return self._given
        from langchain.chat_models import init_chat_model

        try:
            return init_chat_model(self._given.strip())
        except Exception as error:
            raise _Unbuilt(str(error).partition("\n")[0][:300]) from error

    def _changes(self, question: Question) -> MemoryChanges:
        """By structured output or, where the model or its server has none, by asking for JSON."""
        model, (system, user) = self._model, question.prompt(self._instructions)
        refused = False
        if self._takes_schema is not False:
            try:
                changes = _by_schema(model, [("system", system), ("user", user)])
            except Exception as error:
                if self._takes_schema or _is_outage(error):
                    raise
                refused = _status(error) != 500
            else:
                self._takes_schema = True
                return changes
        prompt = [("system", f"{system}\n\n{IN_WORDS}"), ("user", user)]
        changes = parse(model.invoke(prompt, _unobserved()))
        if refused:
            self._takes_schema = False
        return changes


def _by_schema(model: Any, prompt: list[tuple[str, str]]) -> MemoryChanges:
    try:
        structured = model.with_structured_output(MemoryChanges, include_raw=True)
    except TypeError:
        structured = model.with_structured_output(MemoryChanges)
    output = structured.invoke(prompt, _unobserved())
    if isinstance(output, dict) and "raw" in output:
        output = output.get("parsed") or output["raw"]
    return parse(output)


def _unobserved() -> RunnableConfig:
    """Without the run's callbacks, through which the model's tokens would reach the user."""
    return {"callbacks": [], "tags": ["nostream"], "run_name": "memory_extractor"}


def _status(error: Exception) -> int:
    status = getattr(error, "status_code", None)
    return status if isinstance(status, int) else 0


def _is_unreachable(error: Exception) -> bool:
    """Each provider's client has classes of its own for this."""
    names = " ".join(kind.__name__ for kind in type(error).__mro__)
    return "Connect" in names or "Timeout" in names


def _is_outage(error: Exception) -> bool:
    """Whether asking in another way is of no use."""
    status = _status(error)
    return status in (401, 402, 403, 408, 429) or status > 501 or _is_unreachable(error)


def _cause(error: Exception) -> str:
    if isinstance(error, _Unbuilt):
        return f"The model could not be built: {error}"
    if (status := _status(error)) in (401, 403):
        return f"The server answered {status}. Check the extractor's key."
    if status == 404:
        return "The server answered 404. Check the model's name and the server's address."
    if status:
        return f"The server answered {status}."
    if _is_unreachable(error):
        return "The server could not be reached, or took too long."
    if isinstance(error, ValueError):
        return "The answer was not the JSON that was asked for. Try a stronger model."
    return "The model raised an error."


def _in_background(call: Callable[[], Answer]) -> futures.Future[Answer | Exception]:
    """Start a call in a thread that can be given up on, and that holds up no exit.

    Async callers use it too: a provider's async client belongs to one event loop, and reads files
    on that loop when it is first used.
    """
    outcome: futures.Future[Answer | Exception] = futures.Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_result(error)

    threading.Thread(target=run, name="agent-memory-extractor", daemon=True).start()
    return outcome


async def _is_done(future: futures.Future[Any], seconds: float) -> bool:
    async def on_the_loop() -> None:
        wrapped = asyncio.wrap_future(future)
        try:
            await asyncio.wait([wrapped], timeout=seconds)
        finally:
            wrapped.cancel()  # The loop may be closed by the time that the model answers.

    def here() -> None:
        futures.wait([future], seconds)

    await offload(here, twin=on_the_loop)
    return future.done()


def extractor_of(settings: UserMemorySettings) -> Extractor | None:
    model = settings.extractor
    return None if model is None else Extractor(model, settings.extractor_instructions)
