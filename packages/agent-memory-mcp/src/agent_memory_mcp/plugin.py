"""The hooks of the plugin. The SDK is slow to import, so only serving imports it."""

from typing import TYPE_CHECKING

import click

from agent_memory import AgentMemory, MemoryPlugin, __version__, hookimpl

from . import commands
from .settings import McpSettings

if TYPE_CHECKING:
    from agent_memory.http import Routes


class McpPlugin(MemoryPlugin):
    """A front end: it offers the other plugins' tools, and stores nothing itself."""

    name = "mcp"
    version = __version__
    description = "Every plugin's tools, for MCP clients"
    Settings = McpSettings

    @hookimpl
    def memory_commands(self, cli: click.Group) -> None:
        cli.add_command(commands.mcp)

    @hookimpl
    def memory_routes(self, routes: "Routes", memory: AgentMemory) -> None:
        from .http import MAX_BODY_BYTES, create_app

        app = create_app(memory, self.settings.allowed_hosts)
        routes.mount("/mcp", app, max_body_bytes=MAX_BODY_BYTES)
