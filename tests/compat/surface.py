"""A listing of what programs can depend on: names, arguments, settings, commands and routes."""

import dataclasses
import importlib
import inspect
import re
import tempfile
from pathlib import Path

import click
from pydantic import BaseModel

from agent_memory import AgentMemory, MemoryPluginConfig, hookspecs
from agent_memory._commands import build
from agent_memory._db.schema import MIGRATIONS
from agent_memory.http import create_app

MODULES = [
    "agent_memory",
    "agent_memory.cli",
    "agent_memory.clock",
    "agent_memory.engine",
    "agent_memory.filters",
    "agent_memory.http",
    "agent_memory.limits",
    "agent_memory.search",
    "agent_memory.sql",
    "agent_memory.telemetry",
    "agent_memory.testing",
    "agent_memory.tools",
    "agent_memory_checkpointer",
    "agent_memory_postgres",
    "agent_memory_store",
    "agent_memory_store.agent",
    "agent_memory_user",
    "agent_memory_user.agent",
    "agent_memory_user.demo.scripted",
]
PLUGINS = ["checkpointer", "store", "user_memory"]

_SPECIAL = ("__call__", "__enter__", "__exit__", "__aenter__", "__aexit__")


def describe(pages):
    """What these pages of a release's manual show. Later code is asked for each entry."""
    text = "\n".join(page.read_text("utf-8") for page in pages)
    code = "\n".join(re.findall(r"```.*?```|`[^`\n]+`", text, re.DOTALL))
    words = set(re.findall(r"\w+", code))
    words |= {f"a{word}" for word in words} | set(_SPECIAL)
    words.add("Checkpointer")  # The manual shows it as `memory.checkpointer`.
    names = {}
    for name, found in _names():
        *owner, last = name.partition(":")[2].split(".")
        if words.issuperset([*owner, last]):
            # A program never builds the classes that the manual does not call.
            built = found["kind"] != "class" or f"{last}(" in code
            parameters = found.get("parameters", []) if built else []
            shown = [
                p
                for p in parameters
                if p[1] != "keyword_only" or p[2] == "required" or p[0] in words
            ]
            names[name] = found | {"parameters": shown}
    return {"names": names, **outer()}


def outer():
    """For each hook, group of settings, command and route, the things that it takes."""
    with tempfile.TemporaryDirectory() as folder, AgentMemory(Path(folder, "m.db")) as memory:
        models = {name: memory.plugins.get(name).Settings for name in PLUGINS}
        routes = dict(_routes(create_app(memory).openapi()))
    models["core"] = MemoryPluginConfig
    return {
        "hooks": dict(_hooks()),
        "settings": {name: sorted(model.model_fields) for name, model in models.items()},
        "commands": dict(_commands(build(), "agent-memory")),
        "routes": routes,
    }


def resolve(name):
    """What `module:attribute.member` stands for. A field has no object, and gives `None`."""
    module, _, path = name.partition(":")
    found = importlib.import_module(module)
    for part in path.split("."):
        found = None if part in _fields(found) else getattr(found, part)
    return found


def shape(value):
    """A function's kind and its parameters, each `[name, kind, default]`; a class's bases too."""
    if inspect.isclass(value):
        bases = [base.__name__ for base in value.__mro__[1:-1] if not _ours(base) or _error(base)]
        plain = _error(value) or issubclass(value, BaseModel) or not _ours(value.__init__)
        own = dataclasses.is_dataclass(value) or not plain
        return {"kind": "class", "bases": bases, "parameters": _parameters(value) if own else []}
    if inspect.isroutine(value) and callable(value):
        kind = "async" if inspect.iscoroutinefunction(value) else "sync"
        return {"kind": kind, "parameters": _parameters(value)}
    return {"kind": "value"}


def _names():
    seen = set()
    for module in map(importlib.import_module, MODULES):
        defined = [n for n, v in vars(module).items() if _defined_in(module, n, v)]
        for name in getattr(module, "__all__", defined):
            value = getattr(module, name)
            yield f"{module.__name__}:{name}", shape(value)
            if inspect.isclass(value) and _ours(value) and value not in seen:
                seen.add(value)
                for member in _members(value):
                    path = f"{module.__name__}:{name}.{member}"
                    yield path, shape(resolve(path))


def _defined_in(module, name, value):
    return name[0] != "_" and getattr(value, "__module__", None) == module.__name__


def _members(kind):
    names = {name for base in kind.__mro__ if _ours(base) for name in vars(base)} | _fields(kind)
    public = (name for name in names if name[0] != "_" or name in _SPECIAL)
    # A plugin's hooks are for the host to call, and pydantic adds members of its own.
    return sorted(name for name in public if not name.startswith(("memory_", "model_")))


def _fields(kind):
    return {*getattr(kind, "__dataclass_fields__", ()), *getattr(kind, "__pydantic_fields__", ())}


def _ours(value):
    return getattr(value, "__module__", "").startswith("agent_memory")


def _error(kind):
    return issubclass(kind, BaseException)


def _parameters(function):
    def default(value):
        if value is inspect.Parameter.empty:
            return "required"
        return repr(value) if isinstance(value, str | int | float | None) else "optional"

    parameters = inspect.signature(function).parameters.values()
    return [[p.name, p.kind.name.lower(), default(p.default)] for p in parameters]


def _hooks():
    for hook, function in vars(hookspecs).items():
        if hook.startswith("memory_"):
            yield hook, list(inspect.signature(function).parameters)


def _commands(command, path):
    arguments = [p for p in command.params if isinstance(p, click.Argument)]
    options = [p for p in command.params if p not in arguments]
    yield (
        path,
        [
            *(f"argument {number}" for number in range(len(arguments))),
            *(f"needs argument {number}" for number, p in enumerate(arguments) if p.required),
            *(f + " VALUE" * (not p.is_flag) for p in options for f in p.opts + p.secondary_opts),
            *(f"needs {p.opts[0]}" for p in options if p.required),
        ],
    )
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from _commands(command.get_command(context, name), f"{path} {name}")


def _routes(spec):
    def fields(part, label):
        schema = part.get("content", {}).get("application/json", {}).get("schema", {})
        return _schema_fields(spec, schema, label)

    for path, operations in spec["paths"].items():
        for method, operation in operations.items():
            parameters = operation.get("parameters", [])
            yield (
                f"{method.upper()} {path}",
                [
                    *(f"{p['in']} {p['name']}" for p in parameters),
                    *(f"needs {p['name']}" for p in parameters if p.get("required")),
                    *fields(operation.get("requestBody", {}), "body"),
                    *fields(operation["responses"].get("200", {}), "answer"),
                ],
            )


def _schema_fields(spec, schema, label):
    schema = schema.get("items", schema)
    if "$ref" in schema:
        schema = spec["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    for name, inner in schema.get("properties", {}).items():
        yield f"{label}.{name}"
        if label.count(".") < 2:
            yield from _schema_fields(spec, inner, f"{label}.{name}")
    if label == "body":
        yield from (f"needs body.{name}" for name in schema.get("required", []))


def migrations(counts=None):
    """The name of each migration in order, with the statements that it has for each engine.

    `counts` says how many of each plugin's are wanted, from the first on.
    """
    with tempfile.TemporaryDirectory() as folder, AgentMemory(Path(folder, "m.db")) as memory:
        lists = {name: memory.plugins.get(name).memory_migrations() for name in PLUGINS}
    lists["core"] = MIGRATIONS
    return {
        plugin: {
            step.name: {"sql": _statements(step.sql), "postgres": _statements(step.postgres)}
            for step in steps[: counts and counts[plugin]]
        }
        for plugin, steps in lists.items()
    }


def _statements(change):
    """A function cannot be compared. The release skipped its second way to make the keys' table."""
    statements = [change] if isinstance(change, str) else [] if callable(change) else change or []
    return [
        " ".join(sql.split())
        for sql in statements
        if not sql.startswith("CREATE TABLE user_api_keys (")
    ]
