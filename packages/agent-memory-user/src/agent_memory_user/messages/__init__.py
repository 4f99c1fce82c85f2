"""The forms in which other libraries hold chat messages. None of those libraries is imported."""

from .forms import listed, read, read_all
from .message import ChatMessage, ToolCall, ToolResult

__all__ = ["ChatMessage", "ToolCall", "ToolResult", "listed", "read", "read_all"]
