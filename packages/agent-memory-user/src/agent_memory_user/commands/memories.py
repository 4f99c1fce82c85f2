"""`agent-memory memories …`"""

from pathlib import Path
from typing import Any

import click

from agent_memory import AgentMemory, InvalidInput
from agent_memory.cli import (
    confirm,
    json_option,
    pass_memory,
    show,
    yes_option,
)
from agent_memory.limits import checked_id

from ..transfer.file_import import import_file
from ..user import UserMemory

_COLUMNS = ("id", "category", "importance", "created_at", "content")

user_option = click.option("--user", required=True, metavar="ID", help="Whose memories.")
category_option = click.option("--category", help="Only this category.")


@click.group()
def memories() -> None:
    """See and change what is known of a user."""


@memories.command("list")
@user_option
@category_option
@click.option("--limit", type=click.IntRange(0), help="At most this many.")
@json_option
@pass_memory
def list_(memory: AgentMemory, user: str, category: str | None, limit: int | None) -> None:
    """List a user's current memories, newest first."""
    show(UserMemory(memory, user).list_memories(category, limit=limit), columns=_COLUMNS)


@memories.command()
@click.argument("content")
@user_option
@click.option("--category", default="fact", show_default=True, help="Any word.")
@click.option("--importance", default=0.5, show_default=True, help="From 0 to 1.")
@click.option("--tag", "tags", multiple=True, help="May be repeated.")
@click.option("--key", help="Supersede the memory that has this key.")
@click.option("--at", metavar="TIME", help="Since when it holds, in ISO 8601.")
@click.option("--expires-at", metavar="TIME", help="When it lapses, in ISO 8601.")
@json_option
@pass_memory
def add(memory: AgentMemory, /, user: str, **given: Any) -> None:
    """Remember CONTENT, and print its id."""
    memory_id = UserMemory(memory, user).remember(**given)
    show({"memory_id": memory_id}, message=memory_id)


@memories.command()
@click.argument("query")
@user_option
@category_option
@click.option("--tag", "tags", multiple=True, help="Only with this tag. May be repeated.")
@click.option("--limit", default=10, type=click.IntRange(0), show_default=True, help="At most.")
@click.option("--as-of", metavar="TIME", help="What was true then, in ISO 8601.")
@json_option
@pass_memory
def search(memory: AgentMemory, /, user: str, **given: Any) -> None:
    """Find the memories that best match QUERY."""
    show(UserMemory(memory, user).recall(**given), columns=("score", *_COLUMNS))


@memories.command()
@click.argument("memory_id")
@user_option
@yes_option
@json_option
@pass_memory
def forget(memory: AgentMemory, memory_id: str, user: str) -> None:
    """Delete one memory."""
    view = UserMemory(memory, user)
    entry = view.get(memory_id)
    if entry is None:
        raise InvalidInput(f"{user!r} has no memory {memory_id!r}. `memories list` shows the ids.")
    confirm(f"Forget {entry.content[:200]!r}?")
    show({"forgotten": view.forget(memory_id)}, message="Forgotten.")


@memories.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@user_option
@json_option
@pass_memory
def import_(memory: AgentMemory, file: Path, user: str) -> None:
    """Add the memories of an export-user, mem0, DataAgent or MCP file: all of them, or none."""
    outcome = import_file(memory.user_memory, checked_id(user), file)
    counts = {name: n for name, n in vars(outcome).items() if name != "missing"}
    notes = (
        f"{name.replace('_', ' ')}: {n:,}" for name, n in counts.items() if n or name == "added"
    )
    message = f"Memories {'; '.join(notes)}."
    if outcome.missing:
        message += (
            f" {outcome.missing:,} are missing: the file is one page of a longer list. "
            "Save and import the other pages too."
        )
    show(outcome, message=message)
