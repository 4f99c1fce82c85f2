"""`agent-memory keys …` and `agent-memory serve`"""

import ipaddress
import socket

import click

from .._errors import InvalidInput
from .._memory import AgentMemory
from ..cli import confirm, json_option, pass_memory, printable, show, yes_option
from .extra import require
from .keys import ApiKeys


@click.group()
def keys() -> None:
    """Create, list and revoke the keys of the HTTP API."""


@keys.command()
@click.argument("user_id")
@click.option("--admin", is_flag=True, help="Let it read, change and erase every user's data.")
@json_option
@pass_memory
def create(memory: AgentMemory, user_id: str, admin: bool) -> None:
    """Print a new key for USER_ID. It cannot be shown again."""
    key = ApiKeys(memory).create(user_id, admin=admin)
    show({"key": key, **vars(ApiKeys(memory).verify(key))}, message=key)


@keys.command("list")
@click.option("--user", metavar="ID", help="Only this user's.")
@json_option
@pass_memory
def list_(memory: AgentMemory, user: str | None) -> None:
    """List the keys that work, by their ids."""
    show(ApiKeys(memory).issued(user))


@keys.command()
@click.argument("key_or_id", required=False)
@click.option("--user", metavar="ID", help="Revoke all keys of this user instead.")
@yes_option
@json_option
@pass_memory
def revoke(memory: AgentMemory, key_or_id: str | None, user: str | None) -> None:
    """Stop a key from working. Name it by its id in `keys list`, or give the key."""
    if (key_or_id is None) == (user is None):
        raise click.UsageError("Give one of KEY_OR_ID and --user.")
    all_keys = ApiKeys(memory)
    names = [key.id for key in all_keys.issued(user)] if key_or_id is None else [key_or_id]
    if user is not None and names:
        confirm(f"Revoke every key of {user!r} ({len(names)} in all)?")
    if not (count := sum(all_keys.revoke(name.strip()) for name in names)):
        raise InvalidInput("No such key was found. `agent-memory keys list` shows those that work.")
    show({"revoked": count}, message=f"Keys revoked: {count}.")


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port", default=8000, type=click.IntRange(0, 65535), show_default=True, help="0 picks one."
)
def serve(host: str, port: int) -> None:
    """Serve the HTTP API to the holders of keys."""
    require("fastapi", "uvicorn")
    from .server import listen

    with listen(host, port) as listener:
        _serve(listener)


@pass_memory
def _serve(memory: AgentMemory, listener: socket.socket) -> None:
    from .app import create_app
    from .server import run

    def greet(url: str) -> None:
        lines = [f"Serving {memory.db.location} at {url} (reference: {url}/docs)"]
        if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            lines.append("Keys cross the network in clear: put a proxy with TLS in front.")
        if not ApiKeys(memory).issued():
            lines.append("There is no key yet. Make one with: agent-memory keys create USER_ID")
        for line in lines:
            click.echo(printable(line), err=True)

    run(create_app(memory), listener, greet)


COMMANDS = [keys, serve]
