"""The same memory in any MCP client: `agent-memory mcp`, and `/mcp` under `agent-memory serve`."""

from .plugin import McpPlugin

__all__ = ["McpPlugin"]
