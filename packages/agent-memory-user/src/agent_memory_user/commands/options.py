"""The options that the commands `memories` and `sessions` share."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click
from pydantic import Json

from agent_memory import AgentMemory
from agent_memory.cli import json_option, pass_memory
from agent_memory.limits import checked

from ..user import UserMemory

F = TypeVar("F", bound=Callable[..., Any])


def limit_option(default: int | None) -> Callable[[F], F]:
    kind, text = click.IntRange(0), "At most this many."
    return click.option("--limit", default=default, type=kind, show_default=True, help=text)


def pass_user(command: Callable[..., None]) -> Callable[..., None]:
    """Add `--user`, `--agent` and `--json`, and give the command that `UserMemory` first."""

    @click.option("--user", required=True, metavar="ID", help="Whose memory.")
    @click.option("--agent", metavar="NAME", help="Work in this agent's scope.")
    @json_option
    @pass_memory
    @functools.wraps(command)
    def named(memory: AgentMemory, /, user: str, agent: str | None, **given: Any) -> None:
        command(UserMemory(memory, user, agent=agent), **given)

    return named


def dates(command: F) -> F:
    since = click.option("--since", metavar="TIME", help="Only from then on, in ISO 8601.")
    until = click.option("--until", metavar="TIME", help="Only before then, in ISO 8601.")
    return since(until(command))


def json_object(name: str, help: str) -> Callable[[F], F]:
    """An option whose value is a JSON object."""

    def read(context: click.Context, parameter: click.Parameter, text: str | None) -> Any:
        return None if text is None else checked(Json[dict[str, Any]], text, name)

    return click.option(name, metavar="JSON", callback=read, help=help)


def counted(counts: Mapping[str, int], always: str) -> str:
    """The counts that are not 0, in words."""
    named = (name for name in counts if counts[name] or name == always)
    return "; ".join(f"{name.replace('_', ' ')}: {counts[name]:,}" for name in named)
