"""What a plugin's commands are built from, so that they all behave alike.

```python
@click.command()
@json_option
@pass_memory
def notes(memory):
    show([{"id": 1, "body": "…"}])
```
"""

import dataclasses
import functools
import io
import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import click

from ._config import MemoryPluginConfig
from ._errors import InvalidInput, StorageError
from ._memory import AgentMemory
from .json_input import read_bytes

__all__ = [
    "configuration",
    "confirm",
    "json_option",
    "must_exist",
    "pass_memory",
    "printable",
    "progress",
    "read_text",
    "show",
    "yes_option",
]

P = ParamSpec("P")
T = TypeVar("T")

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_CONTROL_IN_JSON = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def configuration() -> MemoryPluginConfig:
    """The settings with `--db` applied, for a command that opens the memory in its own way."""
    return MemoryPluginConfig(db_path=click.get_current_context().find_root().params.get("db"))


def _is_absent(location: str) -> bool:
    return "://" not in location and not Path(location).expanduser().exists()


def must_exist(command: Callable[P, T]) -> Callable[P, T]:
    """Refuse a path with no database, for a command whose answer would mislead on a new one."""

    @functools.wraps(command)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        if _is_absent(location := configuration().db_path):
            raise StorageError(
                f"No database is at {location}. Name it with --db, or run `agent-memory init`."
            )
        return command(*args, **kwargs)

    return guarded


def pass_memory(command: Callable[Concatenate[AgentMemory, P], T]) -> Callable[P, T]:
    """Give a command the open `AgentMemory` as its first argument, and close it afterwards."""

    @functools.wraps(command)
    def opened(*args: P.args, **kwargs: P.kwargs) -> T:
        config = configuration()
        is_new = _is_absent(config.db_path)
        with AgentMemory.from_config(config) as memory:
            if is_new and sys.stderr.isatty():
                note = f"No database was at {memory.db.location}, so an empty one was created."
                click.echo(printable(f"{note} To use another, pass --db."), err=True)
            return command(memory, *args, **kwargs)

    return opened


def _flag(*names: str, help: str) -> Any:
    def note(context: click.Context, parameter: click.Parameter, given: bool) -> None:
        if given:
            context.meta[f"agent_memory.{parameter.name}"] = True

    return click.option(*names, is_flag=True, expose_value=False, callback=note, help=help)


def _given(flag: str) -> bool:
    return f"agent_memory.{flag}" in click.get_current_context().meta


def json_option(command: T) -> T:
    """Add `--json`, which `show` obeys."""
    decorated: T = _flag("--json", help="Print JSON, for scripts.")(command)
    return decorated


def yes_option(command: T) -> T:
    """Add `--yes`, which `confirm` obeys."""
    decorated: T = _flag("--yes", "-y", help="Do not ask first.")(command)
    return decorated


def confirm(question: str) -> None:
    """Ask before data is destroyed, and end the command unless the answer is yes."""
    try:
        if _given("yes") or click.confirm(printable(question), err=True):
            return
    except click.Abort:
        click.echo(err=True)
    raise click.ClickException("Nothing was changed. To go ahead without being asked, pass --yes.")


def printable(text: str) -> str:
    """Text on one line, with control characters spelled out, so that it cannot steer a terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def show(
    result: Any,
    *,
    message: str | None = None,
    columns: Sequence[str] | None = None,
    table: Any = None,
) -> None:
    """Print a result: as JSON under `--json`; else `message`, or a table.

    `result` is a dict or a dataclass, or a list of them. `columns` picks those of the table,
    and `table` is a simpler form of the result for people.
    """
    shown = result if table is None or _given("json") else table
    data = json.loads(json.dumps(shown, default=_plain))
    if _given("json"):
        text = json.dumps(data, ensure_ascii=False, indent=2)
        click.echo(_CONTROL_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text))
    elif message is not None:
        click.echo(printable(message))
    elif not data:
        click.echo("Nothing found.")
    elif isinstance(data, dict):
        _table((), [[name, data[name]] for name in columns or data])
    else:
        names = columns or list(dict.fromkeys(name for row in data for name in row))
        _table(names, [[row.get(name) for name in names] for row in data])


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    return value.isoformat() if isinstance(value, datetime) else str(value)


def _table(names: Sequence[str], rows: list[list[Any]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    def cell(value: Any) -> Text:
        if isinstance(value, float):
            value = round(value, 3)
        if not isinstance(value, str):
            value = "" if value is None else json.dumps(value, ensure_ascii=False)
        return Text(printable(value))

    headers = names or [""] * len(rows[0])
    table = Table(
        *(Column(cell(name), overflow="fold") for name in headers),
        box=None,
        pad_edge=False,
        show_header=bool(names),
    )
    for row in rows:
        table.add_row(*map(cell, row))
    # In a pipe a row stays on one line, for grep.
    console = Console(width=None if sys.stdout.isatty() else 1_000_000)
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """A progress bar on standard error, if that is a terminal. Call the result with each step."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(escape(printable(description)), total=total)
        yield functools.partial(bar.advance, task)


def read_text(path: Path) -> str:
    """A file that the user named, as text."""
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path)), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{path} is not UTF-8 ({error.reason}). Save it as UTF-8.") from None
