"""The command `demo`."""

import os
import subprocess
import sys
import tempfile
import uuid
from itertools import chain
from pathlib import Path

import click

from agent_memory import AgentMemory

from ..extras import need_langchain


def populate(memory: AgentMemory) -> None:
    """Play the demo into `memory`, in this process and with no output."""
    from .scenes import first_day, second_day

    list(chain(first_day(memory, "1"), second_day(memory, "1")))


@click.command()
@click.option("--db", metavar="PATH", help="Keep the demo's data here, not in a temporary file.")
def demo(db: str | None) -> None:
    """Watch an agent remember two users. Needs no key, model or network."""
    need_langchain("The command demo")
    from .scenes import first_day

    with tempfile.TemporaryDirectory(prefix="agent-memory-demo-") as folder:
        kept = db or click.get_current_context().find_root().params.get("db")
        location = kept or str(Path(folder) / "demo.db")
        run = uuid.uuid4().hex[:6]
        with AgentMemory(location) as memory:
            for line in first_day(memory, run):
                click.echo(line)
        # The location goes in the environment: a URL's password would show in a process list.
        second = subprocess.run(
            [sys.executable, "-m", f"{__name__}.scenes", run],
            env={**os.environ, "AGENT_MEMORY_DB_PATH": location, "PYTHONIOENCODING": "utf-8"},
            capture_output=True,
            encoding="utf-8",
        )
    click.echo(second.stdout, nl=False)
    if second.returncode:
        cause = second.stderr.strip().rpartition("\n")[2]
        raise click.ClickException(f"The demo's second process failed: {cause}")
    click.echo("\nNext, with a real model: agent-memory chat --user you --model PROVIDER:NAME")
