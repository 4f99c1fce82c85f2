"""What the outermost graph of a run was given. Only that is the user's own words.

A node may call an agent with a task that a model wrote, and the agent's config does not say so.
LangChain's callbacks are the one place where the input of the outer run can be seen.
"""

from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.tracers.context import register_configure_hook
from langgraph.graph import START
from langgraph.types import Command

from ..messages import ChatMessage, read
from ..messages.fields import fields_of

_DEEPEST = 5


@dataclass
class OuterRun:
    id: str
    given: Any
    first_state: Any = None
    """What its first node got. By then its messages have ids."""


@dataclass(frozen=True)
class _Step:
    given: Any
    run: OuterRun | None = None
    state: Any = None
    """What the node of the outer graph got, in which this step runs."""


class _Watcher(BaseCallbackHandler):
    run_inline = True
    ignore_llm = ignore_chat_model = ignore_retriever = ignore_agent = ignore_retry = True
    ignore_custom_event = True

    def __init__(self) -> None:
        self.steps: dict[UUID | None, _Step] = {}

    def on_chain_start(
        self, serialized: Any, inputs: Any, *, run_id: UUID, parent_run_id: Any = None, **rest: Any
    ) -> None:
        parent = self.steps.get(parent_run_id)
        is_node = any(tag.startswith("graph:step:") for tag in rest.get("tags") or ())
        if parent and is_node and parent.state is None:
            run = parent.run or OuterRun(str(parent_run_id), parent.given)
            if run.first_state is None and rest.get("name") != START:
                run.first_state = inputs
            self.steps[parent_run_id] = _Step(parent.given, run)
            self.steps[run_id] = _Step(inputs, run, {} if inputs is None else inputs)
        elif parent and parent.state is not None:
            self.steps[run_id] = parent
        elif not is_node:
            self.steps[run_id] = _Step(inputs)

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **rest: Any) -> None:
        self.steps.pop(run_id, None)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **rest: Any) -> None:
        self.steps.pop(run_id, None)


_watcher = _Watcher()
register_configure_hook(ContextVar("outer_runs", default=_watcher), inheritable=True)


def is_in_state(config: Mapping[str, Any], message: ChatMessage) -> bool:
    """Whether the node was given this message. One that the node wrote itself has an id too."""
    step = _step(config)
    parts = _parts(step.state) if step and message.id else ()
    return any(message.id == (each if isinstance(each, str) else each.id) for each in parts)


def spoken(config: Mapping[str, Any], message: ChatMessage) -> list[ChatMessage] | None:
    """The user's words in place of this message, or `None` if the message is theirs."""
    step = _step(config)
    if step is None or step.run is None:
        return None
    run = step.run
    first = [each for each in _parts(run.first_state) if isinstance(each, HumanMessage)]
    ids = {each.id for each in first}
    texts = [text for each in _parts(run.given) if (text := _text(each))]
    if (message.id and message.id in ids) or message.text in (*texts, *map(_text, first[-1:])):
        return None
    # Take it as the node has it, since an earlier node may have redacted it.
    held = [
        each for each in _parts(step.state) if isinstance(each, HumanMessage) and each.id in ids
    ]
    if held:
        return [read(held[-1])._replace(id=held[-1].id or run.id)]
    longest = max(texts, key=len, default="")
    return [ChatMessage("user", longest, run.id)] if longest and longest in message.text else []


def _step(config: Mapping[str, Any]) -> _Step | None:
    return _watcher.steps.get(getattr(config.get("callbacks"), "parent_run_id", None))


def _parts(value: Any, depth: int = _DEEPEST) -> Iterator[Any]:
    """The strings and messages in a graph's input or state."""
    if isinstance(value, str | BaseMessage):
        yield value
    elif isinstance(value, Command):
        yield from _parts([value.resume, value.update], depth)
    elif depth:
        inner = value if isinstance(value, list | tuple) else fields_of(value).values()
        yield from (part for each in inner for part in _parts(each, depth - 1))


def _text(part: str | BaseMessage) -> str:
    if isinstance(part, str):
        return part.strip()
    return read(part).text if isinstance(part, HumanMessage) else ""
