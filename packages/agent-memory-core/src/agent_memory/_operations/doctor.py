"""The checks of `agent-memory doctor`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from .._db import schema
from .._errors import reason
from .._plugins.base import MemoryPlugin, PluginState
from .._plugins.registry import Registry
from .._plugins.table_owners import reach, table_owners
from .._search.reindex import count_stale
from .._sqlite import SqliteEngine
from .._twins import blocking
from .scrub import pending_scrubs

Severity = Literal["warning", "problem"]


class CheckWarning(str):
    """Text from `memory_check` that `doctor` shows as a warning, and does not fail for."""

    __slots__ = ()


@dataclass(frozen=True)
class Finding:
    """A problem fails the command. A warning needs attention, but nothing is damaged."""

    check: str
    status: Literal["ok"] | Severity
    detail: str = ""


Check = Callable[[], Sequence[str]]


class _Note(str):
    """What is worth saying about a check that passed."""

    __slots__ = ()


def examine(registry: Registry) -> list[Finding]:
    engine = registry.db.engine
    checks: list[tuple[str, Severity, Check]] = [
        ("integrity", "problem", engine.problems),
        ("file modes", "warning", engine.exposures),
    ]
    if isinstance(engine, SqliteEngine):
        checks.append(("sqlite", "warning", partial(_reset_bug, engine)))
    checks += [
        ("core tables", "problem", partial(_missing, registry)),
        *((f"plugin {p.name}", "problem", partial(_plugin, registry, p)) for p in registry.all()),
        ("erasable", "problem", partial(_out_of_reach, registry)),
        ("other tables", "warning", partial(_unowned, registry)),
        ("scrub", "warning", partial(_unscrubbed, registry)),
        ("vectors", "warning", partial(_stale, registry)),
    ]
    return [finding for check in checks for finding in _run(*check)]


def _run(name: str, severity: Severity, check: Check) -> list[Finding]:
    try:
        details = check() or [_Note()]
    except Exception as error:
        return [Finding(name, "problem", f"The check failed. {reason(error)}")]
    return [Finding(name, _status(detail, severity), str(detail)) for detail in details]


def _status(detail: str, severity: Severity) -> Literal["ok"] | Severity:
    if isinstance(detail, _Note):
        return "ok"
    return "warning" if isinstance(detail, CheckWarning) else severity


def _reset_bug(engine: SqliteEngine) -> list[str]:
    avoided, detail = engine.reset_bug()
    return [_Note(detail) if avoided else detail]


def _missing(registry: Registry) -> list[str]:
    present = registry.db.read(registry.db.tables)
    return [
        f"The table {table!r} is gone. Bring a backup back with `agent-memory restore`."
        for table in schema.TABLES
        if table not in present
    ]


def _plugin(registry: Registry, plugin: MemoryPlugin) -> Sequence[str]:
    if plugin.state is PluginState.ERROR:
        return [f"{plugin.error} Fix or uninstall the plugin."]
    if plugin.state is not PluginState.ENABLED:
        return []
    if error := registry.health(plugin).get("error"):
        return [f"It is unhealthy: {error} If a table is lost, restore a backup."]
    return registry.db.read(lambda tx: registry.call(plugin, "memory_check", tx=tx)) or []


def _out_of_reach(registry: Registry) -> list[str]:
    return [
        f"The plugin {name!r} has tables here but {why}, so erase_user refuses. "
        "Install or fix it, or drop its tables."
        for name, why in reach(registry, "memory_erase").obstacles.items()
    ]


def _unowned(registry: Registry) -> list[str]:
    owners = registry.db.read(partial(table_owners, registry))
    return [
        f"No plugin owns the table {table!r}, so copy leaves it out, and erase_user may. "
        "If it holds users' data, import that and drop the table."
        for table, owner in owners.items()
        if owner is None
    ]


def _unscrubbed(registry: Registry) -> list[str]:
    if not registry.db.read(pending_scrubs):
        return []
    return ["An erased user's or thread's bytes are still in the file. Run: agent-memory sweep"]


def _stale(registry: Registry) -> list[str]:
    count = (
        blocking(count_stale)(registry.db, registry.db.catalog)
        if registry.db.catalog.embeds()
        else 0
    )
    if not count:
        return []
    return [f"{count:,} documents have no vector from this embedder. Run: agent-memory reindex"]
