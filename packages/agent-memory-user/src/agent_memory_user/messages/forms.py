"""Reading the messages of Chat Completions, Responses, Anthropic's Messages and LangChain."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel
from pydantic_core import from_json

from agent_memory import InvalidInput
from agent_memory.limits import checked

from ..inputs import Moment, in_utc
from . import quirks
from .fields import fields_of
from .message import ChatMessage, ToolCall, ToolResult
from .tags import without_blocks

TEXT_BLOCKS = ("text", "input_text", "output_text")

_ROLES = {
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("assistant", "ai"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_CONTENT = (str, list, tuple, type(None))
_CALLS = ("function_call", "custom_tool_call")
_TIMES = ("at", "created_at", "createdAt", "create_time", "created", "timestamp", "time")
_Epoch = Annotated[datetime, AfterValidator(in_utc)]


def listed(messages: object) -> list[Any]:
    if isinstance(messages, str | bytes | Mapping | BaseModel) or not isinstance(
        messages, Iterable
    ):
        raise InvalidInput(f"messages must be a list of messages, not {type(messages).__name__}.")
    return list(messages)


def read_all(messages: object) -> list[ChatMessage]:
    return [read(each, f"messages[{at}]") for at, each in enumerate(listed(messages))]


def _unknown_form(where: str) -> InvalidInput:
    return InvalidInput(
        f"Invalid {where}: it needs a role, and a content of text or blocks, "
        "as a message of OpenAI, Anthropic or LangChain has."
    )


def read(message: Any, where: str = "message") -> ChatMessage:
    """`where` names the message in an error."""
    given = fields_of(message)
    kind = given.get("role") or given.get("type")
    if not isinstance(kind, str):
        raise _unknown_form(where)
    if (role := _ROLES.get(kind.strip().lower().removesuffix("messagechunk"))) is None:
        if not given.get("role"):
            return _item(kind, given)
        if given.get("type") == "chat":  # LangChain lets such a message have any role.
            return ChatMessage("other")
        raise InvalidInput(f"Invalid {where}.role: it must be user, assistant, system or tool.")
    content = given.get("content", None if given.get("tool_calls") else ...)
    if not isinstance(content, _CONTENT):
        raise _unknown_form(where)
    if role == "tool":
        result = _result(given.get("tool_call_id"), content, given.get("status") == "error")
        return ChatMessage(role, name=given.get("name"), results=[result])
    blocks = () if content is None or isinstance(content, str) else content
    calls, results = _tool_use(given, blocks) if blocks or given.get("tool_calls") else ([], [])
    text = _words(content)
    if role == "assistant":
        text = quirks.without_reasoning(text or given.get("refusal") or "")
    elif role == "user":
        text = without_blocks(text)
    return ChatMessage(
        "tool" if results and not text else role,
        text.strip(),
        None if given.get("id") in (None, "") else str(given["id"]),
        given.get("name"),
        None if given.keys().isdisjoint(_TIMES) else _time(given, where),
        calls,
        results,
        quirks.is_generated(given, text),
    )


def _item(kind: str, given: Mapping[str, Any]) -> ChatMessage:
    """One of the Responses API that is no message."""
    if kind in _CALLS:
        return ChatMessage("assistant", calls=[_call(given.get("call_id"), given)])
    if kind.removesuffix("_output") in _CALLS:
        return ChatMessage("tool", results=[_result(given.get("call_id"), given.get("output"))])
    return ChatMessage("other")


def _tool_use(
    given: Mapping[str, Any], blocks: Sequence[Any]
) -> tuple[list[ToolCall], list[ToolResult]]:
    calls, results = {}, []
    for block in map(fields_of, blocks):
        if block.get("type") == "tool_use":
            calls[block.get("id")] = _call(block.get("id"), block)
        elif block.get("type") == "tool_result":
            failed = bool(block.get("is_error"))
            results.append(_result(block.get("tool_use_id"), block.get("content"), failed))
    for call in map(fields_of, given.get("tool_calls") or ()):
        inner = fields_of(call.get("function") or call.get("custom") or call)
        calls[call.get("id")] = _call(call.get("id"), inner)
    return list(calls.values()), results


def _call(call_id: object, given: Mapping[str, Any]) -> ToolCall:
    arguments: Any = next(
        (given[key] for key in ("args", "arguments", "input") if key in given), {}
    )
    if isinstance(arguments, str):
        with suppress(ValueError):
            arguments = from_json(arguments.encode(errors="replace") or b"{}")
    return ToolCall(str(call_id), str(given.get("name")), arguments)


def _result(call_id: object, content: Any, failed: bool = False) -> ToolResult:
    text = _words(content) if isinstance(content, _CONTENT) else str(content)
    return ToolResult(str(call_id), text.strip(), failed or quirks.reports_an_error(text))


def _words(content: str | Sequence[Any] | None) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    blocks = [{"text": each} if isinstance(each, str) else fields_of(each) for each in content]
    texts = [each for each in blocks if each.get("type", "text") in TEXT_BLOCKS and "text" in each]
    # A reply with citations is cut into blocks in the middle of its sentences.
    cited = any(each.get("citations") or each.get("annotations") for each in texts)
    return ("" if cited else "\n").join(str(each["text"]) for each in texts)


def _time(given: Mapping[str, Any], where: str) -> datetime | None:
    for key in _TIMES:
        if value := given.get(key):
            is_number = str(value).replace(".", "", 1).isdigit()
            moment: datetime = checked(_Epoch if is_number else Moment, value, f"{where}.{key}")
            return moment
    return None
