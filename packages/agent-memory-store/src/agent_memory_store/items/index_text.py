"""The text by which an item is found."""

import contextlib
from typing import Any

from pydantic_core import from_json

_WRAPPERS = frozenset({"body", "content", "data", "memory", "page_content", "text", "value"})
"""Names that say nothing of what a field holds, and would make every item match them."""


def searchable(*parts: str) -> str:
    """A stored value, or what LangGraph's paths pick from one, with none of JSON's syntax."""
    lines: list[str] = []
    for part in parts:
        _collect(_structured(part), lines)
    return "\n".join(lines)


def _structured(text: str) -> Any:
    """A list or an object comes as JSON."""
    if text.startswith(("[", "{")):
        with contextlib.suppress(ValueError):
            return from_json(text)  # It refuses deep nesting, which a mere string may spell.
    return text


def _collect(value: Any, lines: list[str]) -> None:
    if isinstance(value, str):
        lines.append(value)
    elif isinstance(value, dict):
        for name, part in value.items():
            if name not in _WRAPPERS:
                lines.append(name.replace("_", " ") + ":")
            _collect(part, lines)
    elif isinstance(value, list):
        for part in value:
            _collect(part, lines)
    elif value is not None:
        lines.append(str(value))
