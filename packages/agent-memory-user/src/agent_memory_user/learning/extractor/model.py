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

from ...extras import need_langchain
from ...language import Languages
from ...settings import UserMemorySettings
from .answer import IN_WORDS, Answer, MemoryChanges, believed, parse
from .failures import CutOff, Failure, NoModel, failure_of
from .question import Question

if TYPE_CHECKING:
    from langchain_core.runnables import RunnableConfig

log = get_logger("agent_memory.user_memory")

TIMEOUT = 60.0
"""Seconds to wait for the model."""

HEARTBEAT = 3.0

WITHOUT_SCHEMA = 3600.0
"""Seconds for which a server that has refused structured output is not asked for it."""

_STOP_FIELDS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")
_CUT_OFF = ("length", "model_length", "max_tokens", "model_context_window_exceeded", "incomplete")


class Extractor:
    """Asks a chat model, or the model of that name, what some turns teach."""

    def __init__(self, model: Any, instructions: str = "") -> None:
        self._given, self._instructions = model, instructions
        self._no_schema_until = self._no_call_until = 0.0

    async def ask(
        self,
        question: Question,
        languages: Languages,
        heartbeat: Callable[[], Awaitable[object]] | None = None,
    ) -> Answer | Failure:
        """`heartbeat` is called while the model takes long."""
        if (left := self._no_call_until - time.monotonic()) > 0:
            failure = Failure("The server asked for a pause, which is not over.", retry_after=left)
            log.warning("extractor_failed", error="RetryAfter", hint=failure.cause)
            return failure
        asking = _in_background(lambda: believed(self._changes(question), question, languages))
        deadline = time.monotonic() + TIMEOUT
        while (left := deadline - time.monotonic()) > 0:
            if await _is_done(asking, min(left, HEARTBEAT)):
                break
            if heartbeat:
                await heartbeat()
        outcome = asking.result() if asking.done() else TimeoutError()
        if isinstance(outcome, Answer):
            return outcome
        failure = await offload(lambda: failure_of(outcome))
        self._no_call_until = max(self._no_call_until, time.monotonic() + failure.retry_after)
        log.warning("extractor_failed", error=type(outcome).__name__, hint=failure.cause)
        return failure

    @cached_property
    def _model(self) -> Any:
        if not isinstance(self._given, str):
            return self._given
        from langchain.chat_models import init_chat_model

        try:
            return init_chat_model(self._given.strip())
        except Exception as error:
            raise NoModel(str(error).partition("\n")[0][:300]) from error

    def _changes(self, question: Question) -> MemoryChanges:
        """By structured output or, where the model or its server has none, by asking for JSON."""
        model, (system, user) = self._model, question.prompt(self._instructions)
        failure = None
        if time.monotonic() >= self._no_schema_until:
            try:
                return _by_schema(model, [("system", system), ("user", user)])
            except Exception as error:
                if not (failure := failure_of(error)).words_may_help:
                    raise
        prompt = [("system", f"{system}\n\n{IN_WORDS}"), ("user", user)]
        changes = parse(_whole(model.invoke(prompt, _unobserved())))
        if failure and failure.has_no_schemas:
            self._no_schema_until = time.monotonic() + WITHOUT_SCHEMA
        return changes


def _by_schema(model: Any, prompt: list[tuple[str, str]]) -> MemoryChanges:
    try:
        structured = model.with_structured_output(MemoryChanges, include_raw=True)
    except TypeError:
        structured = model.with_structured_output(MemoryChanges)
    output = structured.invoke(prompt, _unobserved())
    if not (isinstance(output, dict) and "raw" in output):
        return parse(output)
    # LangChain's parsers complete JSON that was cut off, so the message itself is read.
    try:
        return parse(_whole(output["raw"]))
    except ValueError as error:
        raise output.get("parsing_error") or error from None


def _whole(message: Any) -> Any:
    """The message, unless the model was stopped before it had finished."""
    metadata = getattr(message, "response_metadata", {})
    if any(str(metadata.get(field)).lower() in _CUT_OFF for field in _STOP_FIELDS):
        raise CutOff
    return message


def _unobserved() -> RunnableConfig:
    """Without the run's callbacks, through which the model's tokens would reach the user."""
    return {"callbacks": [], "tags": ["nostream"], "run_name": "memory_extractor"}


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
    if (model := settings.extractor) is None:
        return None
    if isinstance(model, str):
        need_langchain("An extractor that is given by name")
    return Extractor(model, settings.extractor_instructions)
