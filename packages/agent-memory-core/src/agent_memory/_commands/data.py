"""Commands that move or destroy data: one user's, or the whole database's."""

import json
from functools import partial
from pathlib import Path

import click

from .._config import MemoryPluginConfig
from .._memory import AgentMemory, new_registry, registry_of
from .._operations.copy import copy_database
from .._operations.restore import restore_backup
from ..cli import (
    configuration,
    confirm,
    json_option,
    must_exist,
    pass_memory,
    printable,
    progress,
    show,
    yes_option,
)
from ..json_input import read_json
from .upkeep import listed

_EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_NEW_FILE = click.Path(dir_okay=False, path_type=Path)

_scrub_option = click.option(
    "--scrub/--no-scrub", default=True, help="Rewrite the file now, or in the next sweep."
)
_skip_option = click.option(
    "--skip", multiple=True, metavar="PLUGIN", help="Leave this plugin's data in place."
)


@click.command("list-users")
@click.option("--prefix", default="", help="Only ids that begin with this.")
@click.option("--limit", type=click.IntRange(0), help="At most this many.")
@click.option("--offset", default=0, type=click.IntRange(0), help="Skip this many.")
@json_option
@must_exist
@pass_memory
def list_users(memory: AgentMemory, prefix: str, limit: int | None, offset: int) -> None:
    """List the ids of all users, sorted."""
    found = memory.list_users(prefix, limit=limit, offset=offset)
    show(found, table=[{"user_id": user_id} for user_id in found])


@click.command("export-user")
@click.argument("user_id", metavar="ID")
@click.option("-o", "--output", type=_NEW_FILE, help="Write to a new private file.")
@click.option("--skip", multiple=True, metavar="PLUGIN", help="Leave this plugin's data out.")
@json_option
@must_exist
@pass_memory
def export_user(
    memory: AgentMemory, user_id: str, output: Path | None, skip: tuple[str, ...]
) -> None:
    """Print all of a user's data as JSON."""
    data = memory.export_user(user_id, skip=skip)
    if output is None:
        click.get_current_context().meta["agent_memory.json"] = True
        show(data)
        return
    output.touch(0o600, exist_ok=False)
    output.write_text(json.dumps(data, ensure_ascii=False, indent=2), "utf-8", "backslashreplace")
    show({"file": output}, message=f"Wrote {output}.")


@click.command("import-user")
@click.argument("file", type=_EXISTING_FILE)
@json_option
def import_user(file: Path) -> None:
    """Store the data that export-user printed: all of it, or nothing."""
    data = read_json(file)
    with AgentMemory.from_config(configuration()) as memory, progress("Importing"):
        memory.import_user(data)
    show({"user_id": data["user_id"]}, message=f"Imported the user {data['user_id']}.")


def _erased(counts: dict[str, int], lister: str) -> str:
    """A mistyped id must not pass for an erasure."""
    if any(counts.values()):
        return f"Erased: {listed(counts)}."
    return f"No record was found under that id. `agent-memory {lister}` shows the ids."


@click.command("erase-user")
@click.argument("user_id", metavar="ID")
@_scrub_option
@_skip_option
@yes_option
@json_option
@must_exist
@pass_memory
def erase_user(memory: AgentMemory, user_id: str, scrub: bool, skip: tuple[str, ...]) -> None:
    """Erase a user from every plugin, down to the bytes."""
    confirm(f"Erase all data of the user {user_id!r}? This cannot be undone.")
    with progress("Erasing"):
        counts = memory.erase_user(user_id, scrub=scrub, skip=skip)
    show(counts, message=_erased(counts, "list-users"))


@click.command("erase-thread")
@click.argument("thread_id", metavar="ID")
@click.option("--user", metavar="ID", help="Erase only what is this user's.")
@_scrub_option
@_skip_option
@yes_option
@json_option
@must_exist
@pass_memory
def erase_thread(
    memory: AgentMemory, thread_id: str, user: str | None, scrub: bool, skip: tuple[str, ...]
) -> None:
    """Erase a conversation from every plugin, down to the bytes."""
    confirm(f"Erase the conversation {thread_id!r}? This cannot be undone.")
    with progress("Erasing"):
        counts = memory.erase_thread(thread_id, user_id=user, scrub=scrub, skip=skip)
    show(counts, message=_erased(counts, "threads list"))
    if counts.repeated_in:
        threads = printable(", ".join(counts.repeated_in))
        click.echo(f"These threads may still repeat its text: {threads}", err=True)


@click.command("readmit-user")
@click.argument("user_id", metavar="ID")
@json_option
@must_exist
@pass_memory
def readmit_user(memory: AgentMemory, user_id: str) -> None:
    """Accept the writes of an erased user again."""
    done = memory.readmit_user(user_id)
    show({"readmitted": done}, message="Readmitted." if done else "That user was not erased.")


@click.command()
@click.argument("file", type=_NEW_FILE)
@json_option
@must_exist
@pass_memory
def backup(memory: AgentMemory, file: Path) -> None:
    """Copy the database to a new file, while it stays in use."""
    with progress("Backing up"):
        memory.backup(file)
    show({"file": file}, message=f"Wrote {file}.")


@click.command()
@click.argument("file", type=_EXISTING_FILE)
@click.option("--skip", multiple=True, metavar="PLUGIN", help="Do not erase from this plugin.")
@yes_option
@json_option
def restore(file: Path, skip: tuple[str, ...]) -> None:
    """Replace the database with a backup. What was erased or revoked since stays so."""
    confirm(f"Replace everything in the database with {file}?")
    with progress("Restoring"):
        outcome = restore_backup(new_registry(configuration()), file, skip)
    show(outcome, message=f"Restored {file}. {outcome.describe()}")


@click.command()
@click.argument("url")
@json_option
@must_exist
def copy(url: str) -> None:
    """Copy everything to an empty database: a postgresql:// URL, or a file."""
    sides = [configuration(), MemoryPluginConfig(db_path=url)]
    if not all("://" in side.db_path for side in sides):  # A key is that of the file.
        no_key = {"encryption_key": None}
        sides = [
            side.model_copy(update=no_key) if "://" in side.db_path else side for side in sides
        ]
    source, target = sides
    with AgentMemory.from_config(source) as memory:
        counts = copy_database(registry_of(memory), target, partial(progress, "Copying"))
    show(
        counts,
        message=f"Copied and verified {sum(counts.values()):,} rows in {len(counts)} tables.",
    )


COMMANDS = [
    list_users,
    export_user,
    import_user,
    erase_user,
    erase_thread,
    readmit_user,
    backup,
    restore,
    copy,
]
