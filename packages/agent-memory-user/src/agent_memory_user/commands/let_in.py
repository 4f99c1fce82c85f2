"""The command `sessions let-in`."""

import click

from agent_memory import AgentMemory, blocking
from agent_memory.cli import must_exist, pass_memory
from agent_memory.limits import checked_id

from ..forgetting import older_turns


@click.command("let-in")
@click.option("--user", "user_id", metavar="ID", help="Only this user's turns.")
@must_exist
@pass_memory
def let_in(memory: AgentMemory, user_id: str | None) -> None:
    """Let models see the turns that were recorded in format 1.

    That format kept no trace of what was forgotten or deleted, so these turns may still tell it.
    Erase the threads that must stay unseen first. Secrets and requests to forget are withheld.
    """
    service = memory.user_memory
    users = [checked_id(user_id)] if user_id is not None else service.db.read(older_turns.waiting)
    count = sum(blocking(older_turns.let_in)(service, each) for each in users)
    click.echo(f"Let in {count:,} turns.")
