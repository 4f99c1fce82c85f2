"""The app on uvicorn, for `agent-memory serve`."""

import ipaddress
import signal
import socket
from contextlib import suppress

import click
import uvicorn

from agent_memory import AgentMemory, ConfigError
from agent_memory.cli import printable

from .app import create_app
from .keys import ApiKeys

_GRACE_SECONDS = 20


def listen(host: str, port: int) -> socket.socket:
    """Bound here, so that a port in use is one line and not uvicorn's log."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if not host.strip():  # As from an unset variable. To `bind` it means every address.
        raise ConfigError("--host is empty. Give an address, such as 127.0.0.1.")
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        raise ConfigError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port."
        ) from None
    # asyncio sets this only on sockets of its own making. Without it, replies wait for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(memory: AgentMemory, listener: socket.socket) -> None:
    """Serve until Ctrl-C or SIGTERM."""
    config = uvicorn.Config(
        create_app(memory),
        http="h11",  # It bounds the size of a request's head.
        access_log=False,  # URLs hold user ids and the text of searches.
        log_level="warning",
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    # uvicorn raises the signal again once it has stopped, and the memory must still be closed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        for line in _greeting(memory, *listener.getsockname()[:2]):
            click.echo(printable(line), err=True)
        uvicorn.Server(config).run([listener])


def _greeting(memory: AgentMemory, host: str, port: int) -> list[str]:
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    lines = [f"Serving {memory.db.location} at {url} (reference: {url}/docs)"]
    if not ipaddress.ip_address(host).is_loopback:
        lines.append("Keys cross the network in clear: put a proxy with TLS in front.")
    if not ApiKeys(memory).issued():
        lines.append("There is no key yet. Make one with: agent-memory keys create USER_ID")
    return lines
