"""The hooks of the plugin. Only serving imports the web libraries."""

from typing import TYPE_CHECKING

import click

from agent_memory import AgentMemory, MemoryPlugin, __version__, hookimpl

from . import commands
from .settings import InspectorSettings

if TYPE_CHECKING:
    from agent_memory.http import Routes


class InspectorPlugin(MemoryPlugin):
    """A front end: it shows what the other plugins hold, and stores nothing itself."""

    name = "inspector"
    version = __version__
    description = "Web pages to see and correct what the agent knows"
    Settings = InspectorSettings

    @hookimpl
    def memory_commands(self, cli: click.Group) -> None:
        cli.add_command(commands.inspect)

    @hookimpl
    def memory_routes(self, routes: "Routes", memory: AgentMemory) -> None:
        from .app import create_app
        from .forms import MAX_FORM_BYTES
        from .sessions import Sessions

        if self.settings.mount:
            sessions = Sessions(memory, self.settings.secret_key)
            app = create_app(memory, sessions, self.settings.allowed_hosts)
            routes.mount("/inspector", app, public=True, max_body_bytes=MAX_FORM_BYTES)
