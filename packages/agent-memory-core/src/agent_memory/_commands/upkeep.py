"""Commands that keep a database in order: `doctor`, `stats`, `sweep` and `reindex`."""

import click

from .._memory import AgentMemory, registry_of
from .._operations.doctor import examine
from .._operations.stats import measure
from .._search.reindex import mend
from .._twins import blocking
from ..cli import json_option, must_exist, pass_memory, progress, show
from ..sql import count_rows


@click.command()
@json_option
@must_exist
@pass_memory
def doctor(memory: AgentMemory) -> None:
    """Check the storage, the plugins and their data, and say what to do about each problem."""
    with progress("Checking"):
        findings = examine(registry_of(memory))
    show(findings)
    if count := sum(finding.status == "problem" for finding in findings):
        raise click.ClickException(f"Found {count} problem{'s' * (count > 1)}.")


@click.command()
@json_option
@must_exist
@pass_memory
def stats(memory: AgentMemory) -> None:
    """Show the counts and bytes of each plugin."""
    show(measure(registry_of(memory)))


@click.command()
@click.option("--dry-run", is_flag=True, help="Only count what would be deleted.")
@json_option
@must_exist
@pass_memory
def sweep(memory: AgentMemory, dry_run: bool) -> None:
    """Delete what has expired, finish pending erasures, and shrink the file."""
    with progress("Sweeping"):
        counts = memory.sweep(dry_run=dry_run)
    show(counts, message=f"{'Would remove' if dry_run else 'Removed'}: {listed(counts)}.")


@click.command()
@json_option
@must_exist
@pass_memory
def reindex(memory: AgentMemory) -> None:
    """Add missing vectors, and replace those of another embedder."""
    total = memory.db.read(lambda tx: count_rows(tx, "search_documents"))
    with progress("Reindexing", total) as advance:
        mended = blocking(mend)(memory.db, registry_of(memory).db.catalog, {}, advance)
    note = (
        ""
        if registry_of(memory).db.catalog.embeds()
        else " No vectors were made: embed is not set."
    )
    show({"documents": total, "reindexed": mended}, message=f"Reindexed {mended} of {total}.{note}")


def listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items()) or "nothing"


COMMANDS = [doctor, stats, sweep, reindex]
