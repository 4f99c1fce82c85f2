"""`agent-memory inspect`"""

import ipaddress
import socket
import tempfile
import threading
import webbrowser
from pathlib import Path

import click

from agent_memory import AgentMemory
from agent_memory.cli import pass_memory, printable


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", default=0, type=click.IntRange(0, 65535), help="The port. [default: a free one]"
)
@click.option("--no-browser", is_flag=True, help="Only print the URL.")
@click.option("--demo", is_flag=True, help="Show the demo's data, in a temporary database.")
def inspect(host: str, port: int, no_browser: bool, demo: bool) -> None:
    """See and correct what the agent knows, in your browser."""
    from agent_memory.http import listen

    with listen(host, port) as listener:
        serve = _serve_demo if demo else pass_memory(_serve)
        serve(listener, host, browser=not no_browser)


def _serve_demo(listener: socket.socket, host: str, *, browser: bool) -> None:
    from .demo import populate

    with (
        tempfile.TemporaryDirectory(prefix="agent-memory-demo-") as folder,
        AgentMemory(Path(folder) / "demo.db") as memory,
    ):
        populate(memory)
        _serve(memory, listener, host, browser=browser)


def _serve(memory: AgentMemory, listener: socket.socket, host: str, *, browser: bool) -> None:
    from agent_memory.http import run

    from .app import create_app
    from .sessions import Sessions

    sessions = Sessions(memory)
    plugin = memory.plugins.get("inspector")
    allowed = plugin.settings.allowed_hosts if plugin and plugin.settings else []
    address = ipaddress.ip_address(listener.getsockname()[0])

    def greet(url: str) -> None:
        if address.is_unspecified:  # Browsers refuse to go there.
            url = url.replace("0.0.0.0", "127.0.0.1").replace("[::]", "[::1]")
        click.echo(f"{url}/?token={sessions.invite()}")
        lines = [f"Showing {memory.db.location}. Keep that URL private. Ctrl-C stops."]
        if not address.is_loopback:
            lines.append("The pages are sent unencrypted: use an SSH tunnel or a proxy with TLS.")
        for line in lines:
            click.echo(printable(line), err=True)
        if browser:
            # Other users of the machine can read a browser's arguments. A text browser blocks.
            link = f"{url}/?token={sessions.invite(once=True)}"
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

    run(create_app(memory, sessions, [host, *allowed]), listener, greet)
