"""The messages in a thread's state, which may hold any JSON."""

from dataclasses import dataclass
from typing import Any

_ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant"}


@dataclass(frozen=True)
class Message:
    role: str
    name: str | None
    text: str
    rest: list[Any]
    """Its tool calls, and the blocks of its content that are not text."""


def messages_of(value: object) -> list[Message]:
    """Empty unless all of it is messages, so that nothing is hidden by being shown as a chat."""
    if isinstance(value, dict) and isinstance(updates := value.get("updates"), list):
        value = [each for some in updates for each in (some if isinstance(some, list) else [some])]
    if isinstance(value, list) and all(isinstance(m, dict) and "content" in m for m in value):
        return [_message(each) for each in value]
    return []


def _message(data: dict[str, Any]) -> Message:
    blocks = data["content"] if isinstance(data["content"], list) else [data["content"]]
    texts = [block.get("text") if isinstance(block, dict) else block for block in blocks]
    rest = [b for b, text in zip(blocks, texts, strict=True) if b and not isinstance(text, str)]
    calls = data.get("tool_calls") or []
    role = str(data.get("role") or data.get("type") or "?")
    return Message(
        _ROLES.get(role, role),
        data.get("name"),
        "\n".join(text for text in texts if isinstance(text, str)),
        rest + (calls if isinstance(calls, list) else [calls]),
    )
