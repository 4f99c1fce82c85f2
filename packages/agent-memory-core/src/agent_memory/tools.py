"""The tools that plugins offer to a model, in a form that any framework can take."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict, create_model

from ._errors import PluginFailed, reason
from ._logging import get_logger
from ._twins import blocking, offload
from .limits import parsed

if TYPE_CHECKING:
    from ._memory import AgentMemory

__all__ = ["Caller", "Hints", "Tool", "tools_of"]

F = TypeVar("F", bound=Callable[..., Any])

log = get_logger("agent_memory")


@dataclass(frozen=True)
class Caller:
    """For whom a tool runs. The application says so, never the model."""

    user_id: str
    agent: str | None = None
    thread_id: str | None = None
    turn_id: str | None = None
    """The recorded message of the user's that is being answered, if there is one."""
    history: bool = True
    """Whether past conversations may be shown."""


@dataclass(frozen=True)
class Hints:
    """What a tool does to the data. Put `@Hints(read_only=True)` on its function.

    A tool with none is taken to change and destroy data.
    """

    read_only: bool = False
    destructive: bool = True
    idempotent: bool = False

    def __call__(self, function: F) -> F:
        vars(function)["hints"] = self
        return function


class Tool:
    """A function from `memory_tools`, with what its name, docstring and annotations say of it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.name: str = function.__name__
        self.description = inspect.getdoc(function) or self.name
        self.hints: Hints = getattr(function, "hints", Hints())
        parameters = list(inspect.signature(function).parameters.values())
        if not parameters:
            raise PluginFailed(f"The tool {self.name} needs a first parameter, for the caller.")
        kinds = get_type_hints(function, include_extras=True)
        fields: dict[str, Any] = {
            each.name: (
                kinds.get(each.name, Any),
                ... if each.default is each.empty else each.default,
            )
            for each in parameters[1:]
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
        }
        self.arguments: type[BaseModel] = create_model(
            self.name, __doc__=self.description, __config__=ConfigDict(extra="forbid"), **fields
        )
        self.result: Any = kinds.get("return", Any)
        """The annotation of what it returns."""

    async def acall(self, caller: Caller, arguments: Mapping[str, Any]) -> Any:
        """Run it. A bad argument raises `InvalidInput`, which names it."""
        call = partial(self._function, caller, **dict(parsed(self.arguments, arguments)))
        if inspect.iscoroutinefunction(self._function):
            return await offload(lambda: asyncio.run(call()), twin=call)
        return await offload(call)

    call = blocking(acall)


def tools_of(memory: AgentMemory) -> list[Tool]:
    """The tools of the enabled plugins, by name. One that cannot be used is logged and left out."""
    found: dict[str, Tool] = {}
    for functions in memory.plugins.hook.memory_tools():
        for function in functions:
            try:
                tool = Tool(function)
                if found.setdefault(tool.name, tool) is not tool:
                    raise PluginFailed(f"Two plugins have a tool named {tool.name}. Rename one.")
            except Exception as error:
                log.warning("tool_left_out", error=reason(error))
    return [found[name] for name in sorted(found)]
