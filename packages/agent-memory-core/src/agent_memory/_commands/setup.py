"""Commands for getting started: `init` and `plugins`."""

import json
import os
import textwrap
from collections.abc import Iterator

import click
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from .._config import CONFIG_FILE, MemoryPluginConfig
from .._memory import AgentMemory, registry_of
from ..cli import json_option, pass_memory, show


@click.command()
@json_option
@pass_memory
def init(memory: AgentMemory) -> None:
    """Create the database, and agent-memory.toml with every setting commented out."""
    exists = CONFIG_FILE.exists()
    if not exists:
        CONFIG_FILE.write_text("\n".join(_settings_file(memory)), encoding="utf-8")
    show(
        {"database": memory.db.location, "settings": os.fspath(CONFIG_FILE.resolve())},
        message=f"The database is {memory.db.location}. "
        + (f"{CONFIG_FILE} was left as it is." if exists else f"Settings are in {CONFIG_FILE}."),
    )


def _settings_file(memory: AgentMemory) -> Iterator[str]:
    yield "# Arguments and AGENT_MEMORY_* variables take precedence over this file."
    yield "# While a limit or a time to live is unset, nothing is evicted and nothing expires."
    yield ""
    chosen = click.get_current_context().find_root().params.get("db")
    for line in _commented(MemoryPluginConfig):
        # A URL may hold a password, which belongs in AGENT_MEMORY_DB_PATH.
        if line.startswith("# db_path =") and chosen and "://" not in chosen:
            line = f"db_path = {_toml(chosen)}"
        yield line
    for plugin in registry_of(memory).all():
        if plugin.Settings and (lines := list(_commented(plugin.Settings))):
            yield f"[{plugin.name}]"
            yield from lines


def _commented(model: type[BaseModel]) -> Iterator[str]:
    """Each setting with its first example, or else its default, if TOML can express that."""
    for name, field in model.model_fields.items():
        if field.examples or not field.is_required():
            value = (field.examples or [field.get_default(call_default_factory=True)])[0]
            if value is not None:
                yield from (f"## {line}" for line in textwrap.wrap(field.description or "", 96))
                yield f"# {name} = {_toml(to_jsonable_python(value, fallback=str))}"
                yield ""


def _toml(value: object) -> str:
    if isinstance(value, dict):
        pairs = [f"{_toml(key)} = {_toml(item)}" for key, item in value.items() if item is not None]
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


@click.command()
@json_option
@pass_memory
def plugins(memory: AgentMemory) -> None:
    """List the installed plugins and their states."""
    show(memory.plugins.list_plugins())


COMMANDS = [init, plugins]
