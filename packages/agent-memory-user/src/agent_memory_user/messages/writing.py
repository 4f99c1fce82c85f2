"""Changing a message, in the form in which it was given."""

from typing import Any

from .fields import fields_of, with_fields
from .forms import TEXT_BLOCKS
from .tags import harmless


def with_text_first(message: Any, text: str) -> Any:
    """With `text` before the speaker's words. A string stays a string."""
    content = fields_of(message).get("content") or ""
    if isinstance(content, str):
        return with_fields(message, content=f"{text}\n\n{content}" if content else text)
    kinds = [str(fields_of(block).get("type")) for block in content]
    kind = "input_text" if any(each.startswith("input_") for each in kinds) else "text"
    kind = "text" if "text" in kinds or "input_audio" in kinds else kind
    at = kinds.count("tool_result")  # Anthropic wants those first.
    return with_fields(
        message, content=[*content[:at], {"type": kind, "text": text}, *content[at:]]
    )


def without_our_tags(message: Any) -> Any:
    """The same message, unless a user or a tool has put in it what looks like one of our tags."""
    given = fields_of(message)
    for key in ("content", "output"):
        if (old := given.get(key)) and (new := _harmless(old)) != old:
            return with_fields(message, **{key: new})
    return message


def _harmless(content: Any) -> Any:
    if isinstance(content, str):
        return harmless(content)
    if isinstance(content, list):
        return [_harmless(block) for block in content]
    block = fields_of(content)
    if block.get("type") in TEXT_BLOCKS and isinstance(block.get("text"), str):
        return with_fields(content, text=harmless(block["text"]))
    return without_our_tags(content) if block.get("type") == "tool_result" else content
