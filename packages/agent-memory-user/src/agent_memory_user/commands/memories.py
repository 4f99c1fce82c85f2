"""`agent-memory memories …`"""

from pathlib import Path
from typing import Any

import click

from agent_memory import AgentMemory, InvalidInput
from agent_memory.cli import confirm, json_option, must_exist, pass_memory, show, yes_option
from agent_memory.limits import checked_id

from ..results import MemoryEntry
from ..user import UserMemory
from .options import counted, dates, json_object, limit_option, pass_user

_COLUMNS = ("id", "agent", "category", "importance", "created_at", "content")

category_option = click.option("--category", help="Only this category.")


@click.group()
def memories() -> None:
    """See and change what is known of a user."""


@memories.command("list")
@category_option
@limit_option(None)
@pass_user
def list_(user: UserMemory, category: str | None, limit: int | None) -> None:
    """List a user's current memories, newest first."""
    show(user.list_memories(category, limit=limit), columns=_COLUMNS)


@memories.command()
@click.argument("content")
@click.option("--category", default="fact", show_default=True, help="Any word.")
@click.option("--importance", default=0.5, show_default=True, help="From 0 to 1.")
@click.option("--tag", "tags", multiple=True, help="May be repeated.")
@json_object("--metadata", "Values of your own.")
@click.option("--key", help="Supersede the memory that has this key.")
@click.option("--at", metavar="TIME", help="Since when it is true, in ISO 8601.")
@click.option("--expires-at", metavar="TIME", help="When it expires, in ISO 8601.")
@pass_user
def add(user: UserMemory, /, **given: Any) -> None:
    """Remember CONTENT, and print its id."""
    memory_id = user.remember(**given)
    show({"memory_id": memory_id}, message=memory_id)


@memories.command()
@click.argument("query")
@category_option
@click.option("--tag", "tags", multiple=True, help="Only with this tag. May be repeated.")
@json_object("--where", "A filter on the metadata.")
@click.option("--as-of", metavar="TIME", help="What was true then, in ISO 8601.")
@dates
@limit_option(10)
@pass_user
def search(user: UserMemory, /, **given: Any) -> None:
    """Find the memories that best match QUERY."""
    show(user.recall(**given), columns=("score", *_COLUMNS))


@memories.command("show")
@click.argument("memory_id")
@must_exist
@pass_user
def show_(user: UserMemory, memory_id: str) -> None:
    """Show one memory, with its source."""
    show(_entry(user, memory_id))


@memories.command()
@click.argument("memory_id")
@click.argument("content", required=False)
@click.option("--category", help="Any word.")
@click.option("--importance", type=float, help="From 0 to 1.")
@click.option(
    "--tag", "tags", multiple=True, help="Replaces the tags. May be repeated; '' for none."
)
@json_object("--metadata", "Replaces the metadata.")
@click.option("--expires-at", metavar="TIME", help="When it expires, in ISO 8601, or 'never'.")
@must_exist
@pass_user
def update(user: UserMemory, /, memory_id: str, **options: Any) -> None:
    """Change a memory's CONTENT or other fields. Its id stays."""
    given = {name: value for name, value in options.items() if value not in (None, ())}
    if not given:
        raise click.UsageError("Give the new CONTENT, or an option to change.")
    if given.get("tags") == ("",):
        given["tags"] = ()
    if given.get("expires_at") == "never":
        given["expires_at"] = None
    show(user.update(_entry(user, memory_id).id, **given))


@memories.command()
@click.argument("memory_id")
@must_exist
@pass_user
def versions(user: UserMemory, memory_id: str) -> None:
    """List a memory's earlier wordings and the present one, oldest first."""
    found = user.versions(_entry(user, memory_id).id)
    show(found, columns=("created_at", "superseded_at", "source", "content"))


@memories.command()
@click.argument("record_id", metavar="ID")
@yes_option
@must_exist
@pass_user
def forget(user: UserMemory, record_id: str) -> None:
    """Delete a memory, or a turn with what only it taught, or refuse a proposal."""
    entry = user.get(record_id)
    confirm(f"Forget {entry.content[:200] if entry else record_id!r}?")
    if not user.forget(record_id):
        raise InvalidInput(
            f"{user.user_id!r} has no memory, turn or proposal {record_id!r}. "
            "`memories list`, `sessions show` and `memories proposals` show the ids."
        )
    show({"forgotten": True}, message="Forgotten.")


@memories.command()
@yes_option
@must_exist
@pass_user
def clear(user: UserMemory) -> None:
    """Delete a user's memories, turns, profile and preferences. They can go on chatting."""
    confirm(f"Delete all memories, turns, the profile and preferences of {user.user_id!r}?")
    user.clear()
    show({"cleared": True}, message="Cleared.")


@memories.command()
@pass_user
def proposals(user: UserMemory) -> None:
    """List what users have proposed for the shared id in --user, oldest first."""
    show(user.proposals(), columns=("id", "created_at", "metadata", "content"))


@memories.command()
@click.argument("proposal_id")
@must_exist
@pass_user
def accept(user: UserMemory, proposal_id: str) -> None:
    """Make a proposal a memory of the shared id in --user. `memories forget` refuses one."""
    show(user.accept(proposal_id))


def _encoding(context: click.Context, parameter: click.Parameter, name: str | None) -> str | None:
    try:
        "".encode(name or "utf-8")
    except LookupError:
        raise click.BadParameter("Python knows no such encoding.") from None
    return name


@memories.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--user", required=True, metavar="ID", help="Whose memories they become.")
@click.option("--encoding", callback=_encoding, help="Such as cp1252 or gbk.  [default: utf-8]")
@click.option("--day-first/--month-first", default=None, help="How a CSV file means 01/02/2025.")
@json_option
@pass_memory
def import_(memory: AgentMemory, /, user: str, **given: Any) -> None:
    """Add the memories of a CSV, export-user, mem0, DataAgent or MCP file."""
    from ..transfer.file_import import import_file

    outcome = import_file(memory.user_memory, checked_id(user), **given)
    message = f"Memories {counted(vars(outcome) | {'missing': 0}, always='added')}."
    if outcome.missing:
        message += (
            f" {outcome.missing:,} are missing: the file is one page of a longer list. "
            "Save and import the other pages too."
        )
    show(outcome, message=message)


def _entry(user: UserMemory, memory_id: str) -> MemoryEntry:
    if (entry := user.get(memory_id)) is None:
        raise InvalidInput(
            f"{user.user_id!r} has no memory {memory_id!r}. `memories list` shows the ids."
        )
    return entry
