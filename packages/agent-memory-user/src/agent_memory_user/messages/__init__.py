"""The forms in which other libraries hold chat messages. None of those libraries is imported."""

from .message import ChatMessage, ToolCall, ToolResult
from .reading import listed, read, read_all

__all__ = ["ChatMessage", "ToolCall", "ToolResult", "listed", "read", "read_all"]
