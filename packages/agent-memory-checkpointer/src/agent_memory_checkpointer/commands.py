"""`agent-memory threads …`"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from agent_memory import AgentMemory, ConfigError, InvalidInput, UserErased
from agent_memory.cli import (
    confirm,
    json_option,
    must_exist,
    pass_memory,
    printable,
    progress,
    show,
    yes_option,
)

from .errors import NotYourThread, ThreadDamaged
from .tables import threads

if TYPE_CHECKING:
    from .saver import Checkpointer
    from .transfer.sqlite_saver import Converter
    from .views import ThreadInfo

_thread_ids = click.argument("thread_ids", metavar="[THREAD_ID]...", nargs=-1)
_user = click.option("--user", metavar="ID", help="Only this user's threads.")


@click.group("threads")
def threads_group() -> None:
    """See, delete and move conversation threads."""


def _saver(memory: AgentMemory) -> Checkpointer:
    saver: Checkpointer = memory.checkpointer
    if memory.db.read(threads.strays):
        memory.db.write(threads.adopt_strays)
    return saver


def _converter(memory: AgentMemory, allowed: Sequence[str] = ()) -> Converter:
    from .transfer.sqlite_saver import Converter

    return Converter(_saver(memory).operations, allowed)


def _chosen(memory: AgentMemory, thread_ids: Sequence[str], user: str | None) -> list[str]:
    """The threads named, which must exist, or else all."""
    existing = [thread.thread_id for thread in _saver(memory).list_threads(user)]
    if unknown := set(thread_ids).difference(existing):
        raise _no_such(min(unknown))
    return list(dict.fromkeys(thread_ids)) or existing


def _no_such(thread_id: str) -> InvalidInput:
    return InvalidInput(f"There is no thread {thread_id!r}. See `agent-memory threads list`.")


@dataclasses.dataclass
class _Outcome:
    verb: str
    unit: str | None
    done: int = 0
    total: int = 0
    skipped: dict[str, str] = dataclasses.field(default_factory=dict)

    def report(self, advice: str = "") -> None:
        counts = {"threads": self.done} | ({self.unit: self.total} if self.unit else {})
        summary = ", ".join(
            f"{count} {name[: -1 if count == 1 else None]}" for name, count in counts.items()
        )
        message = f"{self.verb} {summary}.{advice if self.done else ''}"
        show(counts | {"skipped": self.skipped}, message=message)
        for thread_id, cause in self.skipped.items():
            click.echo(printable(f"Skipped {thread_id!r}: {cause}"), err=True)
        if self.skipped:
            raise click.exceptions.Exit(1)


def _each(
    verb: str, ids: Sequence[str], work: Callable[[str], int | None], unit: str | None = None
) -> _Outcome:
    """Work through the threads. One that is refused does not stop the others."""
    outcome = _Outcome(verb, unit)
    with progress(verb, len(ids)) as advance:
        for thread_id in ids:
            try:
                outcome.total += work(thread_id) or 0
                outcome.done += 1
            except (InvalidInput, NotYourThread, ThreadDamaged, UserErased) as error:
                outcome.skipped[thread_id] = str(error)
            advance(1)
    return outcome


@threads_group.command("list")
@_user
@click.option("--limit", type=click.IntRange(0), help="At most this many.")
@json_option
@pass_memory
def list_(memory: AgentMemory, user: str | None, limit: int | None) -> None:
    """List threads, the last written first."""
    listed: list[ThreadInfo] = memory.checkpointer.list_threads(user, limit)
    # The stock saver may be adding threads to the file. They get their rows at the next sweep.
    listed += [t.info() for t in memory.db.read(threads.strays) if user in (None, t.user_id)]
    show(sorted(listed, key=attrgetter("updated_at"), reverse=True)[:limit])


@threads_group.command("show")
@click.argument("thread_id")
@json_option
@must_exist
@pass_memory
def show_(memory: AgentMemory, thread_id: str) -> None:
    """Show a thread's owner, size and latest state, and what it waits for."""
    if (state := memory.checkpointer.thread_state(thread_id)) is None:
        raise _no_such(thread_id)
    about = {**dataclasses.asdict(state.thread), "checkpoints": state.checkpoint_count}
    interrupts = [dataclasses.asdict(interrupt) for interrupt in state.interrupts]
    lines = dict(line for name, value in state.values.items() for line in _lines(name, value))
    lines |= {"next": ", ".join(state.next)} if state.next else {}
    lines |= {f"interrupt[{n}]": each.value for n, each in enumerate(state.interrupts)}
    found = {**about, "state": state.values, "next": list(state.next), "interrupts": interrupts}
    show(found, table=about | lines)


def _lines(channel: str, value: Any) -> list[tuple[str, Any]]:
    """A line for each message, or else one for the value."""
    is_chat = isinstance(value, list) and all(isinstance(m, dict) and "content" in m for m in value)
    if not (is_chat and value):
        return [(f"state.{channel}", value)]
    return [
        (
            f"state.{channel}[{n}] {m.get('type') or m.get('role')}",
            m["content"] or m.get("tool_calls"),
        )
        for n, m in enumerate(value)
    ]


@threads_group.command()
@click.argument("thread_ids", metavar="THREAD_ID...", nargs=-1, required=True)
@yes_option
@json_option
@must_exist
@pass_memory
def delete(memory: AgentMemory, thread_ids: Sequence[str]) -> None:
    """Delete threads, with their whole history."""
    saver = _saver(memory)
    for thread_id in thread_ids:
        if not memory.db.read(partial(threads.has_rows, thread_id=thread_id)):
            raise _no_such(thread_id)
    ids = list(dict.fromkeys(thread_ids))
    confirm(f"Delete {len(ids)} threads for good?")
    outcome = _each("Deleted", ids, saver.delete_thread)
    memory.db.reclaim()
    outcome.report()


@threads_group.command()
@_thread_ids
@_user
@yes_option
@json_option
@must_exist
@pass_memory
def prune(memory: AgentMemory, thread_ids: Sequence[str], user: str | None) -> None:
    """Keep only the latest state of the threads named, or of all."""
    ids = _chosen(memory, thread_ids, user)
    confirm(f"Delete the earlier checkpoints of {len(ids)} threads for good?")
    outcome = _each("Pruned", ids, lambda thread_id: memory.checkpointer.prune([thread_id]))
    memory.db.reclaim()
    outcome.report()


@threads_group.command()
@_thread_ids
@json_option
@must_exist
@pass_memory
def compact(memory: AgentMemory, thread_ids: Sequence[str]) -> None:
    """Rewrite the stock saver's rows as compact ones. `export` is the way back."""
    converter = _converter(memory)
    if not _saver(memory).operations.settings.compact:
        raise ConfigError("The setting checkpointer.compact asks for stock rows. Remove it first.")
    outcome = _each("Compacted", _chosen(memory, thread_ids, None), converter.compact, "rows")
    memory.db.reclaim()
    outcome.report()


@threads_group.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--allow",
    metavar="CLASS",
    multiple=True,
    help="A class that the threads may hold, as module.Name. '*' allows all.",
)
@json_option
@pass_memory
def import_(memory: AgentMemory, file: Path, allow: Sequence[str]) -> None:
    """Add the threads of FILE, which LangGraph's SqliteSaver wrote."""
    from .transfer.sqlite_saver import reading

    # Closing a second handle on that file would also drop this process's locks on it.
    if str(file.resolve()) == memory.db.location:
        raise InvalidInput(f"{file} is the database itself, so its threads are here already.")
    with reading(file) as (source, ids):
        work = partial(_converter(memory, allow).import_thread, source)
        _each("Imported", ids, work, "checkpoints").report(
            advice=" To let user memory recall them, run `agent-memory sessions backfill`."
        )


@threads_group.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@_thread_ids
@_user
@json_option
@must_exist
@pass_memory
def export(memory: AgentMemory, file: Path, thread_ids: Sequence[str], user: str | None) -> None:
    """Write threads to a new FILE that LangGraph's SqliteSaver reads."""
    from .transfer.sqlite_saver import writing

    ids = _chosen(memory, thread_ids, user)
    with writing(file) as target:
        outcome = _each(
            "Exported", ids, partial(_converter(memory).export_thread, target), "checkpoints"
        )
    outcome.report()
