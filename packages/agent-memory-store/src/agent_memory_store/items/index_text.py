"""The text by which an item is found."""

import contextlib
from collections.abc import Sequence
from typing import Any

from langgraph.store.base import get_text_at_path
from pydantic_core import from_json

_WRAPPERS = frozenset({"body", "content", "data", "memory", "page_content", "text", "value"})
"""Names that say nothing of what a field holds, and would make every item match them."""


def searchable(value: dict[str, Any], fields: Sequence[str] | None) -> str:
    """The whole value, or what LangGraph's paths pick from it, with none of JSON's syntax."""
    lines: list[str] = []
    if fields is None:
        _collect(value, lines)
    for field in fields or ():
        for picked in get_text_at_path(value, field):
            _collect(_structured(picked), lines)
    return "\n".join(lines)


def _structured(picked: str) -> Any:
    """A path that ends at a list or an object gives it as JSON."""
    if picked.startswith(("[", "{")):
        with contextlib.suppress(ValueError):
            return from_json(picked)  # It refuses deep nesting, which a mere string may spell.
    return picked


def _collect(value: Any, lines: list[str]) -> None:
    if isinstance(value, str):
        lines.append(value)
    elif isinstance(value, dict):
        for name, part in value.items():
            if name not in _WRAPPERS:
                lines.append(name.replace("_", " ") + ":")
            _collect(part, lines)
    elif isinstance(value, list | tuple):
        for part in value:
            _collect(part, lines)
    elif value is not None:
        lines.append(str(value))
