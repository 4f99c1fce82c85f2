"""The tools that plugins offer to a model, in a form that any framework can take."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Annotated, Any, TypeVar, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, create_model

from ._errors import InvalidInput, PluginFailed, reason
from ._logging import get_logger
from ._memory import AgentMemory, registry_of
from ._tool_schema import portable
from ._twins import blocking, offload, on_own_loop
from .limits import parsed

__all__ = ["Caller", "Hints", "Tool", "tools_of"]

F = TypeVar("F", bound=Callable[..., Any])

log = get_logger("agent_memory")

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
"""What every provider accepts. With any other name, each call to the model would fail."""

_NO_VALUE = (None, "null", "None")
"""How models leave an optional argument out."""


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
    may_write: bool = True
    """If not, only the tools that are `read_only` run."""
    propose_to: str | None = None
    """The shared id to which the user may propose a memory, if there is one."""


@dataclass(frozen=True)
class Hints:
    """What a tool does to the data. Put `@Hints(read_only=True)` on its function.

    A tool with none is taken to change and destroy data.
    """

    read_only: bool = False
    destructive: bool = True
    idempotent: bool = False

    def __call__(self, function: F) -> F:
        function.hints = self  # type: ignore[attr-defined]
        return function


class Tool:
    """A function from `memory_tools`, with what its name, docstring and annotations say of it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self.name: str = getattr(function, "__name__", "")
        self.description = inspect.getdoc(function) or self.name
        self.hints: Hints = getattr(function, "hints", Hints())
        parameters = list(inspect.signature(function).parameters.values())
        _check(self.name, parameters)
        kinds = _annotations(function, but=parameters[0].name)
        fields: dict[str, Any] = {
            each.name: (
                _described(kinds.get(each.name, Any)),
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

    @property
    def schema(self) -> dict[str, Any]:
        """The JSON schema of `arguments`, in a form that every provider accepts, strict or not."""
        return portable(self.arguments.model_json_schema())

    async def acall(self, caller: Caller, arguments: Mapping[str, Any]) -> Any:
        """Run it. A bad argument raises `InvalidInput`, which names it."""
        if not (caller.may_write or self.hints.read_only):
            raise InvalidInput(
                f"Memory is read-only in this conversation, so {self.name} changed nothing."
            )
        optional = {
            n for n, field in self.arguments.model_fields.items() if not field.is_required()
        }
        given = {
            name: value
            for name, value in arguments.items()
            if not (name in optional and value in _NO_VALUE)
        }
        call = partial(self._function, caller, **dict(parsed(self.arguments, given)))
        result = call() if inspect.iscoroutinefunction(self._function) else await offload(call)
        if inspect.iscoroutine(result):
            return await offload(lambda: on_own_loop(result), twin=lambda: result)
        return result

    call = blocking(acall)


def _check(name: str, parameters: list[inspect.Parameter]) -> None:
    if not _NAME.fullmatch(name):
        raise PluginFailed(
            f"{name!r} cannot name a tool. Give a function whose name is up to 64 ASCII letters, "
            "digits and underscores."
        )
    if not parameters or parameters[0].kind is parameters[0].KEYWORD_ONLY:
        raise PluginFailed(f"The tool {name} needs a first parameter, for the caller.")
    if any(each.name == "user_id" for each in parameters[1:]):
        raise PluginFailed(
            f"The tool {name} would let a model choose the user. Take `caller.user_id` instead."
        )


def _annotations(function: Callable[..., Any], *, but: str) -> dict[str, Any]:
    """The caller's is left unread, since its name may be imported only for type checkers."""
    written = {
        name: kind for name, kind in inspect.get_annotations(function).items() if name != but
    }
    names = getattr(inspect.unwrap(function), "__globals__", {})
    return get_type_hints(SimpleNamespace(__annotations__=written), names, include_extras=True)


def _described(kind: Any) -> Any:
    """The text in `Annotated[str, "What to look for"]` is a description, as in LangChain."""
    texts = [each for each in get_args(kind)[1:] if isinstance(each, str)]
    if get_origin(kind) is Annotated and texts:
        return Annotated[kind, Field(description=texts[0])]
    return kind


def tools_of(memory: AgentMemory) -> list[Tool]:
    """The tools of the enabled plugins, by name. One that cannot be used is logged and left out."""
    registry = registry_of(memory)
    functions: list[Callable[..., Any]] = []
    for plugin in reversed(registry.enabled("memory_tools")):
        try:
            for offered in registry.answers(plugin, "memory_tools"):
                # A wrapper that adds a tool does so for each plugin that it wraps.
                functions += [function for function in offered if function not in functions]
        except Exception as error:
            log.warning("tools_left_out", plugin=plugin.name, error=reason(error))
    found: dict[str, Tool] = {}
    for function in functions:
        try:
            tool = Tool(function)
            if found.setdefault(tool.name, tool) is not tool:
                raise PluginFailed(f"Two plugins have a tool named {tool.name}. Rename one.")
        except Exception as error:
            log.warning("tool_left_out", error=reason(error))
    return [found[name] for name in sorted(found)]
