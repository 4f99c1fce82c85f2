"""The text by which an item is found."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from typing import Any

from langgraph.store.base import get_text_at_path

_WRAPPERS = frozenset({"body", "content", "data", "memory", "page_content", "text", "value"})
"""Names that say nothing of what a field holds, and would make every item match them."""


def searchable(value: dict[str, Any], fields: Sequence[str] | None) -> str:
    """The whole value, or what LangGraph's paths pick from it, with none of JSON's syntax."""
    if fields is None:
        return "\n".join(_lines(value))
    return "\n".join(
        line
        for field in fields
        for picked in get_text_at_path(value, field)
        for line in _lines(_structured(picked))
    )


def _structured(picked: str) -> Any:
    """A path that ends at a list or an object gives it as JSON."""
    if picked.startswith(("[", "{")):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(picked)
    return picked


def _lines(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            for name, part in reversed(value.items()):
                pending += (part,) if name in _WRAPPERS else (part, name.replace("_", " ") + ":")
        elif isinstance(value, list | tuple):
            pending += reversed(value)
        elif value is not None:
            yield str(value)
