"""A chat message, whichever library it came from."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: Any


class ToolResult(NamedTuple):
    call_id: str
    text: str
    failed: bool


class ChatMessage(NamedTuple):
    role: str
    """user, assistant, tool, system, or other for an item such as reasoning."""
    text: str = ""
    """The speaker's own words: no image, file, reasoning or block of ours."""
    id: str | None = None
    name: str | None = None
    at: datetime | None = None
    calls: Sequence[ToolCall] = ()
    results: Sequence[ToolResult] = ()
    generated: bool = False
    """Whether a program wrote it in the speaker's name, as with a summary."""
