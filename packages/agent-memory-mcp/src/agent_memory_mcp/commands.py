"""`agent-memory mcp`"""

import asyncio
import signal
import sys
from contextlib import redirect_stdout
from typing import TextIO

import click

from agent_memory import AgentMemory
from agent_memory.cli import configuration, printable
from agent_memory.tools import Caller

from .inputs import caller_for


@click.command()
@click.option("--user", required=True, metavar="ID", help="Whose memory the client gets.")
@click.option("--agent", metavar="NAME", help="Work in this agent's scope.")
def mcp(user: str, agent: str | None) -> None:
    """Serve one user's memory to an MCP client, on standard input and output."""
    caller, wire = caller_for(user, agent), sys.stdout
    # Whatever a plugin prints would break the protocol.
    with redirect_stdout(sys.stderr), AgentMemory.from_config(configuration(), lazy=True) as memory:
        _serve(memory, caller, wire)


def _serve(memory: AgentMemory, caller: Caller, wire: TextIO) -> None:
    from mcp.server.stdio import stdio_server

    from .server import create_server

    async def serve() -> None:
        async with stdio_server() as (incoming, outgoing):
            try:
                await server.run(incoming, outgoing, server.create_initialization_options())
            finally:
                wire.flush()  # Until this block ends, the SDK leads it to standard error.

    server = create_server(memory, lambda _: caller)
    # The SDK reads in a thread, which would keep Ctrl-C waiting for the next line of input.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    click.echo(printable(f"Serving {memory.db.location} to an MCP client."), err=True)
    with redirect_stdout(wire):
        asyncio.run(serve())
