"""`agent-memory sessions …`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from agent_memory import AgentMemory, InvalidInput
from agent_memory.cli import json_option, must_exist, pass_memory, printable, show
from agent_memory.json_input import read_json
from agent_memory.limits import checked_id

from ..transfer import kinds
from ..user import UserMemory
from .let_in import let_in
from .memories import forget
from .options import counted, dates, limit_option, pass_user

if TYPE_CHECKING:
    from ..transfer.session_import import SessionsImported

_COLUMNS = ("id", "at", "agent", "speaker", "text")

tools_option = click.option("--tools", is_flag=True, help="Tool calls too.")
learn_option = click.option(
    "--learn/--no-learn", default=True, help="Whether to learn from it too."
)


@click.group()
def sessions() -> None:
    """Read, search and add a user's conversations. `erase-thread` erases one."""


sessions.add_command(forget)
sessions.add_command(let_in)


@sessions.command("list")
@limit_option(None)
@pass_user
def list_(user: UserMemory, limit: int | None) -> None:
    """List a user's sessions, the one with the latest turn first."""
    show(user.sessions(limit=limit))


@sessions.command("show")
@click.argument("session_id")
@tools_option
@must_exist
@pass_user
def show_(user: UserMemory, session_id: str, tools: bool) -> None:
    """Show the turns of one session, oldest first."""
    if not (turns := user.session_history(session_id, tools=tools)):
        raise InvalidInput(
            f"{user.user_id!r} has no session {session_id!r}. `sessions list` shows the ids."
        )
    show(turns, columns=_COLUMNS)


@sessions.command()
@click.argument("query")
@dates
@limit_option(10)
@tools_option
@pass_user
def search(user: UserMemory, /, **given: Any) -> None:
    """Find the turns that best match QUERY, in all sessions."""
    show(user.search_history(**given), columns=("session_id", *_COLUMNS))


@sessions.command()
@click.argument("session_id")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--at", metavar="TIME", help="When it took place, in ISO 8601.")
@learn_option
@pass_user
def add(user: UserMemory, session_id: str, file: Path, at: str | None, learn: bool) -> None:
    """Record a conversation. FILE is a JSON list of messages, each with role and content."""
    learned = user.add_conversation(session_id, _messages(file), at=at, learn=learn)
    show(learned, message=f"Recorded. Memories learned: {len(learned):,}.")


def _messages(file: Path) -> list[Any]:
    with kinds.reading(file):
        if kind := kinds.of_file(file):
            raise kind.refusal()
        data = read_json(file, "It")
        kind = kinds.of_record(data[0] if isinstance(data, list) and data else data)
        if kind not in (kinds.Kind.MESSAGES, None):
            raise kind.refusal()
        match data:
            case {"messages": list(messages)} | list(messages):
                return messages
        raise InvalidInput("It must hold a list of messages, each with role and content.")


@sessions.command("import")
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--user", required=True, metavar="ID", help="Whose conversations they become.")
@click.option("--account", metavar="ID", help="Their id in an export that holds several people's.")
@learn_option
@json_option
@pass_memory
def import_(memory: AgentMemory, /, user: str, **given: Any) -> None:
    """Add the conversations of an export of ChatGPT, Claude or Open WebUI, zipped or not."""
    from ..transfer.session_import import import_file

    _report(memory, import_file(memory.user_memory, checked_id(user), **given), given["learn"])


@sessions.command()
@click.option("--user", metavar="ID", help="Only this user's threads.")
@learn_option
@json_option
@must_exist
@pass_memory
def backfill(memory: AgentMemory, user: str | None, learn: bool) -> None:
    """Record the threads that the checkpointer holds, each for its owner."""
    from ..transfer.backfill import backfill

    _report(memory, backfill(memory, user, learn=learn), learn)


def _report(memory: AgentMemory, outcome: "SessionsImported", learn: bool) -> None:
    counts = vars(outcome) | {"unreadable": len(outcome.unreadable)}
    message = f"{counted(counts, always='turns_added').capitalize()}."
    if learn and outcome.turns_added and memory.user_memory.extractor:
        message += " Run `agent-memory memories learn` to let the extractor read them."
    show(outcome, message=message)
    if outcome.unreadable:
        raise click.ClickException(
            f"{len(outcome.unreadable):,} could not be read, and --json lists them. "
            f"The first is: {printable(outcome.unreadable[0])}"
        )
