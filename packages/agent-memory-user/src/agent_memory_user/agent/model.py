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
    SystemMessage,
    convert_to_messages,
)
from langchain_core.prompt_values import PromptValue
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config

from agent_memory import AgentMemory, InvalidInput, blocking

from .keeper import Keeper, Prepared
from .options import Options
from .request import extended


def with_memory(model: Runnable[Any, Any], memory: AgentMemory, **options: Any) -> ModelWithMemory:
    """A stand-in for `model` that does what `MemoryMiddleware` does, with the same options.

    It binds no tools, since the graph has to run them: take those from `memory_tools`.
    """
    if not isinstance(model, Runnable):
        raise InvalidInput(f"model must be a LangChain chat model, not {type(model).__name__}.")
    if options.pop("tools", False):
        raise InvalidInput("with_memory cannot run tools. Bind memory_tools(memory) to the model.")
    return ModelWithMemory(model, Keeper(memory, Options(**options)))


class ModelWithMemory(Runnable[LanguageModelInput, Any]):
    """An answer that calls no tool is recorded as the reply."""

    def __init__(self, model: Runnable[Any, Any], keeper: Keeper) -> None:
        self._model: Any = model
        self._keeper = keeper

    def bind_tools(self, *args: Any, **kwargs: Any) -> Self:
        """The same, around the model with these tools."""
        return type(self)(self._model.bind_tools(*args, **kwargs), self._keeper)

    def with_structured_output(self, *args: Any, **kwargs: Any) -> Self:
        """The same, around a model that answers with data. That is recorded as no reply."""
        return type(self)(self._model.with_structured_output(*args, **kwargs), self._keeper)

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
        return _Call(self._keeper, whole, messages, await self._keeper.abefore(whole, messages))

    _begin = blocking(_abegin)


class _Call:
    def __init__(
        self, keeper: Keeper, config: RunnableConfig, given: list[BaseMessage], sent: Prepared
    ) -> None:
        self._keeper, self._config, self._given, self._sent = keeper, config, given, sent

    @property
    def request(self) -> list[BaseMessage]:
        rest = list(self._sent.messages)
        first = rest[0] if rest and isinstance(rest[0], SystemMessage) else None
        system = extended(first, self._sent.system)
        return [*filter(None, [system]), *rest[first is not None :]]

    async def aend(self, chunks: Sequence[Any]) -> None:
        spoken = [chunk for chunk in chunks if isinstance(chunk, AIMessage)]
        answer: Any = reduce(add, spoken) if spoken else AIMessage("")
        if not answer.tool_calls:
            await self._keeper.aafter(self._config, [*self._given, answer], sent=self._sent)

    end = blocking(aend)


def _as_messages(given: LanguageModelInput) -> list[BaseMessage]:
    if isinstance(given, PromptValue):
        return given.to_messages()
    return [HumanMessage(given)] if isinstance(given, str) else convert_to_messages(given)
