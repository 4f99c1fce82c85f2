"""The messages in a thread's state, and the tool calls that wait. Both may be any JSON."""

from dataclasses import dataclass
from typing import Any

_ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant"}


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Message:
    role: str
    name: str | None
    text: str
    calls: list[Call]
    rest: list[Any]
    """The blocks of its content that are not text, and calls in a form that we do not know."""


def messages_of(value: object) -> list[Message]:
    """Empty unless all of it is messages, so that nothing is hidden by being shown as a chat."""
    if isinstance(value, dict) and isinstance(updates := value.get("updates"), list):
        value = [each for some in updates for each in _as_list(some)]
    if isinstance(value, list) and all(isinstance(m, dict) and "content" in m for m in value):
        return [_message(each) for each in value]
    return []


def awaited_calls(interrupt: object) -> list[Call]:
    """Those that LangChain's `HumanInTheLoopMiddleware` asks about."""
    return _calls(interrupt.get("action_requests")) if isinstance(interrupt, dict) else []


def _message(data: dict[str, Any]) -> Message:
    blocks = _as_list(data["content"])
    texts = [block.get("text") if isinstance(block, dict) else block for block in blocks]
    rest = [b for b, text in zip(blocks, texts, strict=True) if b and not isinstance(text, str)]
    calls = _calls(given := data.get("tool_calls") or [])
    role = str(data.get("role") or data.get("type") or "?")
    return Message(
        _ROLES.get(role, role),
        data.get("id") if role == "remove" else data.get("name"),
        "\n".join(text for text in texts if isinstance(text, str)),
        calls,
        rest if calls else rest + _as_list(given),
    )


def _calls(value: object) -> list[Call]:
    """Empty unless all of it is calls."""
    calls = []
    for each in _as_list(value):
        match each:
            case {"name": str(name), "args": dict(arguments)}:
                calls.append(Call(name, arguments))
            case _:
                return []
    return calls


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]
