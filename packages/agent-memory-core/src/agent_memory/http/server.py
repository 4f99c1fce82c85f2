"""An app on uvicorn, for `agent-memory serve` and for plugins' commands that serve pages."""

import signal
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp

from .._errors import ConfigError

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


def run(app: ASGIApp, listener: socket.socket, greet: Callable[[str], object]) -> None:
    """Call `greet` with the URL, then serve until Ctrl-C or SIGTERM."""
    config = uvicorn.Config(
        app,
        http="h11",  # It bounds the size of a request's head.
        access_log=False,  # URLs hold user ids and the text of searches.
        log_level="warning",
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    host, port = listener.getsockname()[:2]
    # uvicorn raises the signal again once it has stopped, and the memory must still be closed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        greet(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")
        uvicorn.Server(config).run([listener])
