"""`agent-memory store …`"""

import sys
from pathlib import Path
from typing import Any, Literal

import click

from agent_memory import AgentMemory, InvalidInput
from agent_memory.cli import (
    confirm,
    json_option,
    must_exist,
    pass_memory,
    progress,
    show,
    yes_option,
)
from agent_memory.json_input import parse_json, read_json

from .namespaces import Namespace, as_label

_COLUMNS = ("namespace", "key", "value", "updated_at")


def _namespace(text: str) -> Namespace:
    if text.startswith("["):
        return tuple(parse_json(text, "The namespace"))
    if "/" not in text:
        return tuple(text.split(".")) if text else ()
    return tuple(as_label(x) if "." in x else x for x in text.split("/") if x)


def _paging(command: Any) -> Any:
    count = click.IntRange(min=0)
    for option in (
        click.option("--offset", type=count, default=0, help="Skip this many first."),
        click.option("--limit", type=count, default=20, show_default=True, help="Show this many."),
        click.option("--filter", "filter_", help="A JSON filter, as in '{\"done\": false}'."),
    ):
        command = option(command)
    return command


def _find(memory: AgentMemory, prefix: str, filter_: str | None, **arguments: Any) -> list[Any]:
    fields = None if filter_ is None else parse_json(filter_, "The filter")
    found = memory.store.browse(_namespace(prefix), nested=True, filter=fields, **arguments)
    return [item.dict() for item in found]


def _item(memory: AgentMemory, namespace: str, key: str) -> dict[str, Any]:
    item = memory.store.peek(_namespace(namespace), key)
    if item is None:
        raise click.ClickException(
            f"There is no item {key!r} in {_namespace(namespace)}. See `agent-memory store list`."
        )
    return dict(item.dict())


@click.group()
def store() -> None:
    """Read and change the long-term store.

    A namespace is written users/alice/notes, users.alice.notes or '["users", "alice", "notes"]'.
    """


@store.command("list")
@click.argument("prefix", default="")
@click.option("--namespaces", is_flag=True, help="List namespaces instead of items.")
@_paging
@json_option
@pass_memory
def list_(
    memory: AgentMemory, /, prefix: str, namespaces: bool, filter_: str | None, **page: Any
) -> None:
    """List the items under PREFIX, last updated first."""
    if not namespaces:
        show(_find(memory, prefix, filter_, **page), columns=_COLUMNS)
    elif filter_ is None:
        found = memory.store.list_namespaces(prefix=_namespace(prefix), **page)
        show([{"namespace": namespace} for namespace in found])
    else:
        raise click.UsageError("--filter applies to items, so it cannot go with --namespaces.")


@store.command()
@click.argument("prefix")
@click.argument("query")
@_paging
@json_option
@pass_memory
def search(
    memory: AgentMemory, /, prefix: str, query: str, filter_: str | None, **page: int
) -> None:
    """Find the items under PREFIX that match QUERY. The prefix / is the whole store."""
    show(_find(memory, prefix, filter_, query=query, **page), columns=("score", *_COLUMNS))


@store.command()
@click.argument("namespace")
@click.argument("key")
@json_option
@pass_memory
def get(memory: AgentMemory, namespace: str, key: str) -> None:
    """Show one item."""
    show(_item(memory, namespace, key))


@store.command()
@click.argument("namespace")
@click.argument("key")
@click.argument("value")
@click.option("--ttl", type=float, metavar="MINUTES", help="Expire it after this long unused.")
@click.option("--index", multiple=True, metavar="FIELD", help="Search only this field. Repeatable.")
@click.option("--no-index", is_flag=True, help="Keep it out of searches by query.")
@json_option
@pass_memory
def put(
    memory: AgentMemory,
    namespace: str,
    key: str,
    value: str,
    ttl: float | None,
    index: tuple[str, ...],
    no_index: bool,
) -> None:
    """Store VALUE, a JSON object. With - it is read from standard input."""
    what = "The value"
    parsed = read_json(sys.stdin.buffer, what) if value == "-" else parse_json(value, what)
    if not isinstance(parsed, dict):
        raise InvalidInput('The value must be a JSON object, such as {"text": "…"}.')
    labels = _namespace(namespace)
    fields: Literal[False] | list[str] | None = False if no_index else list(index) or None
    memory.store.put(labels, key, parsed, fields, **({} if ttl is None else {"ttl": ttl}))
    show({"namespace": labels, "key": key}, message=f"Stored {key!r} in {labels}.")


@store.command()
@click.argument("namespace")
@click.argument("key")
@yes_option
@json_option
@must_exist
@pass_memory
def delete(memory: AgentMemory, namespace: str, key: str) -> None:
    """Delete one item."""
    labels = tuple(_item(memory, namespace, key)["namespace"])
    confirm(f"Delete {key!r} from {labels}?")
    memory.store.delete(labels, key)
    show({"namespace": labels, "key": key}, message=f"Deleted {key!r} from {labels}.")


@store.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Overwrite items that are already there.")
@json_option
@pass_memory
def import_(memory: AgentMemory, file: Path, replace: bool) -> None:
    """Add the items of FILE: a file of LangGraph's SqliteStore, or JSON Lines."""
    from .store import tables_of
    from .transfer import file_import

    tables = tables_of(memory)
    with progress("Checking"):
        total = sum(1 for _ in file_import.read(tables, file))
    with progress("Importing", total) as advance:
        counts = file_import.write(tables, file_import.read(tables, file), replace, advance)
    left_out = [
        f"{count:,} {outcome.replace('_', ' ')}"
        for outcome, count in counts.items()
        if count and outcome != "imported"
    ]
    note = f" Left out: {', '.join(left_out)}." if left_out else ""
    show(counts, message=f"Imported {counts['imported']:,} of {total:,} items.{note}")
