"""`agent-memory sessions …`"""

from pathlib import Path
from typing import Any

import click
from pydantic import Json

from agent_memory import InvalidInput
from agent_memory.cli import read_text, show
from agent_memory.limits import checked

from ..user import UserMemory
from .options import dates, limit_option, pass_user

_COLUMNS = ("id", "at", "agent", "speaker", "text")


@click.group()
def sessions() -> None:
    """Read, search and add a user's conversations. `erase-thread` erases one."""


@sessions.command("list")
@click.option("--limit", type=click.IntRange(0), help="At most this many.")
@pass_user
def list_(user: UserMemory, limit: int | None) -> None:
    """List a user's sessions, the one with the latest turn first."""
    show(user.sessions(limit=limit))


@sessions.command("show")
@click.argument("session_id")
@pass_user
def show_(user: UserMemory, session_id: str) -> None:
    """Show the turns of one session, oldest first."""
    if not (turns := user.session_history(session_id)):
        raise InvalidInput(
            f"{user.user_id!r} has no session {session_id!r}. `sessions list` shows the ids."
        )
    show(turns, columns=_COLUMNS)


@sessions.command()
@click.argument("query")
@dates
@limit_option
@pass_user
def search(user: UserMemory, /, **given: Any) -> None:
    """Find the turns that best match QUERY, in all sessions."""
    show(user.search_history(**given), columns=("session_id", *_COLUMNS))


@sessions.command()
@click.argument("session_id")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--at", metavar="TIME", help="When it took place, in ISO 8601.")
@click.option("--learn/--no-learn", default=True, help="Whether to learn from it too.")
@pass_user
def add(user: UserMemory, session_id: str, file: Path, at: str | None, learn: bool) -> None:
    """Record a conversation. FILE is a JSON list of messages, each with role and content."""
    match checked(Json, read_text(file), str(file)):
        case {"messages": list(messages)} | list(messages):
            learned = user.add_conversation(session_id, messages, at=at, learn=learn)
        case _:
            raise InvalidInput(f"{file} must hold a list of messages, each with role and content.")
    show(learned, message=f"Recorded. Memories learned: {len(learned):,}.")
