"""Chat messages as turns: dicts with a role, or LangChain's messages, which are not imported."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from agent_memory import InvalidInput, clock
from agent_memory.limits import parsed

from .. import ids
from ..inputs import NewTurn
from ..limits import MAX_TURN

_SPEAKERS = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"}
_NOT_SPOKEN = ("system", "developer", "tool", "function")


def words_of(content: str | list[Any]) -> str:
    """A message's words, without its images, files or reasoning."""
    if isinstance(content, str):
        return content
    return "\n".join(
        block if isinstance(block, str) else str(block.get("text", ""))
        for block in content
        if isinstance(block, str)
        or (
            isinstance(block, Mapping)
            and block.get("type") in ("text", "input_text", "output_text")
        )
    )


def storable(text: str) -> str:
    """As much of a run's message as a turn can hold: no run may fail for its length."""
    return text.strip()[:MAX_TURN].encode(errors="replace").decode()


def turns_of(session_id: str, messages: object, at: datetime | None) -> list[NewTurn]:
    """Each id is made from all that was said up to there, so a second call adds what is new."""
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise InvalidInput(f"messages must be a list of messages, not {type(messages).__name__}.")
    turns, so_far = [], ids.derived(session_id, clock.micros(at))
    for number, message in enumerate(messages):
        where = f"messages[{number}]"
        role, content = _role_and_content(message, where)
        if role in _NOT_SPOKEN or not (text := words_of(content).strip()):
            continue
        if role not in _SPEAKERS:
            raise InvalidInput(f"Invalid {where}.role: it must be user, assistant, system or tool.")
        so_far = ids.derived(so_far, _SPEAKERS[role], text)
        turn = {"session_id": session_id, "speaker": _SPEAKERS[role], "text": text}
        turns.append(parsed(NewTurn, turn | {"at": at, "id": so_far}, where))
    return turns


def _role_and_content(message: Any, where: str) -> tuple[str, str | list[Any]]:
    if isinstance(message, Mapping):
        role, content = message.get("role", message.get("type")), message.get("content", ...)
    elif isinstance(message, tuple) and len(message) == 2:
        role, content = message
    else:
        role = getattr(message, "role", None) or getattr(message, "type", None)
        content = getattr(message, "content", ...)
        if "lc_source" in getattr(message, "additional_kwargs", ()):
            role = "system"  # LangChain writes its summaries as human messages.
    if content is ... and isinstance(message, Mapping) and message.get("tool_calls"):
        content = None
    if not (isinstance(role, str) and isinstance(content, str | list | None)):
        raise InvalidInput(f"Invalid {where}: it needs a role, and a content of text or blocks.")
    return role.strip().lower().removesuffix("messagechunk"), content or ""
