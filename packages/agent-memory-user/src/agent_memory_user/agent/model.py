"""A chat model with memory, for a graph that is written by hand."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from functools import reduce
from operator import add
from typing import Any, Self

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    convert_to_messages,
)
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config

from agent_memory import AgentMemory, InvalidInput, blocking

from ..turn import Exchange, Options
from .adapter import Adapter, WithMemory


def with_memory(model: Runnable[Any, Any], memory: AgentMemory, **options: Any) -> ModelWithMemory:
    """A stand-in for `model` that does what `MemoryMiddleware` does, with the same options.

    It binds no tools, since the graph has to run them: take those from `memory_tools`.
    """
    if not isinstance(model, Runnable):
        raise InvalidInput(f"model must be a LangChain chat model, not {type(model).__name__}.")
    if options.pop("tools", False):
        raise InvalidInput("with_memory cannot run tools. Bind memory_tools(memory) to the model.")
    options.pop("propose", None)  # That is for the tools.
    shared = options.pop("shared", ())
    return ModelWithMemory(model, Adapter(memory, Options(**options), shared))


class ModelWithMemory(Runnable[LanguageModelInput, Any]):
    """An answer that calls no tool is recorded as the reply."""

    def __init__(self, model: Runnable[Any, Any], adapter: Adapter) -> None:
        self._model: Any = model
        self._adapter = adapter

    def bind_tools(self, *args: Any, **kwargs: Any) -> Self:
        """The same, around the model with these tools."""
        return type(self)(self._model.bind_tools(*args, **kwargs), self._adapter)

    def with_structured_output(self, *args: Any, **kwargs: Any) -> Self:
        """The same, around a model that answers with data. That is recorded as no reply."""
        return type(self)(self._model.with_structured_output(*args, **kwargs), self._adapter)

    @property
    def profile(self) -> Any:
        """What the model can do."""
        return getattr(self._model, "profile", None)

    def invoke(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Any:
        call = self._begin(input, config)
        answer = self._model.invoke(call.request, config, **kwargs)
        call.end([answer])
        return answer

    async def ainvoke(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Any:
        call = await self._abegin(input, config)
        answer = await self._model.ainvoke(call.request, config, **kwargs)
        await asyncio.shield(call.aend([answer]))
        return answer

    def stream(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[Any]:
        call, chunks = self._begin(input, config), []
        for chunk in self._model.stream(call.request, config, **kwargs):
            chunks.append(chunk)
            yield chunk
        call.end(chunks)

    async def astream(
        self, input: LanguageModelInput, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[Any]:
        call, chunks = await self._abegin(input, config), []
        async for chunk in self._model.astream(call.request, config, **kwargs):
            chunks.append(chunk)
            yield chunk
        await asyncio.shield(call.aend(chunks))

    async def _abegin(self, given: LanguageModelInput, config: RunnableConfig | None) -> _Call:
        messages, whole = _as_messages(given), ensure_config(config)
        preamble = repr(getattr(self._model, "kwargs", {}).get("tools"))
        sent = await self._adapter.abefore(whole, messages, preamble)
        return _Call(self._adapter, whole, messages, sent)

    _begin = blocking(_abegin)


class _Call:
    def __init__(
        self, adapter: Adapter, config: RunnableConfig, given: list[BaseMessage], sent: WithMemory
    ) -> None:
        self._adapter, self._config, self._given, self._sent = adapter, config, given, sent
        self.request = sent.messages

    async def aend(self, chunks: Sequence[Any]) -> None:
        spoken = [chunk for chunk in chunks if isinstance(chunk, AIMessage)]
        answer: Any = reduce(add, spoken) if spoken else AIMessage("")
        if not answer.tool_calls:
            await self._adapter.aafter(self._config, [*self._given, answer], _reply, self._sent)

    end = blocking(aend)


def _reply(exchange: Exchange) -> str:
    return exchange.after[-1].text


def _as_messages(given: LanguageModelInput) -> list[BaseMessage]:
    if isinstance(given, PromptValue):
        return given.to_messages()
    return [HumanMessage(given)] if isinstance(given, str) else convert_to_messages(given)
