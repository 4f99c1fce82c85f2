"""`agent-memory sql-patterns`."""

import click

from agent_memory import AgentMemory
from agent_memory.cli import confirm, json_option, pass_memory, show, yes_option

from .service import SqlPatterns

user_option = click.option("--user", required=True, metavar="ID", help="Whose patterns.")


@click.group("sql-patterns")
def group() -> None:
    """Look at and correct the SQL that is kept for a user's questions."""


@group.command("list")
@user_option
@json_option
@pass_memory
def list_(memory: AgentMemory, user: str) -> None:
    """List the patterns, the last recorded first."""
    show(memory.service(SqlPatterns).all(user))


@group.command()
@click.argument("question")
@click.option("--limit", type=click.IntRange(1, 1000), default=5, show_default=True)
@user_option
@json_option
@pass_memory
def search(memory: AgentMemory, user: str, question: str, limit: int) -> None:
    """List the patterns nearest to a question."""
    show(memory.service(SqlPatterns).nearest(user, question, limit))


@group.command()
@click.argument("question")
@click.argument("sql")
@user_option
@json_option
@pass_memory
def add(memory: AgentMemory, user: str, question: str, sql: str) -> None:
    """Keep SQL for a question, in place of any that it had."""
    pattern = memory.service(SqlPatterns).record(user, question, sql)
    show(pattern, message=pattern.id)


@group.command()
@click.argument("pattern_id")
@user_option
@yes_option
@json_option
@pass_memory
def forget(memory: AgentMemory, user: str, pattern_id: str) -> None:
    """Delete a pattern."""
    confirm(f"Delete the pattern {pattern_id} of the user {user!r}?")
    if not memory.service(SqlPatterns).forget(user, pattern_id):
        raise click.ClickException("That user has no such pattern. See `sql-patterns list`.")
    show({"forgotten": pattern_id}, message="Forgotten.")
