"""The checks of `agent-memory doctor`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from .._errors import reason
from .._plugins.base import MemoryPlugin, PluginState
from .._plugins.manager import MemoryPluginManager
from .._plugins.table_owners import reach, table_owners
from .._search.reindex import count_stale
from .._twins import blocking
from .erase import pending_scrubs

Severity = Literal["warning", "problem"]


@dataclass(frozen=True)
class Finding:
    """A problem fails the command. A warning needs attention, but nothing is damaged."""

    check: str
    status: Literal["ok"] | Severity
    detail: str = ""


def examine(manager: MemoryPluginManager) -> list[Finding]:
    checks: list[tuple[str, Severity, Callable[[], Sequence[str]]]] = [
        ("integrity", "problem", manager.db._engine.problems),
        ("file modes", "warning", manager.db._engine.exposures),
        *((f"plugin {p.name}", "problem", partial(_plugin, manager, p)) for p in manager._all()),
        ("erasable", "problem", partial(_out_of_reach, manager)),
        ("other tables", "warning", partial(_unowned, manager)),
        ("scrub", "warning", partial(_unscrubbed, manager)),
        ("vectors", "warning", partial(_stale, manager)),
    ]
    findings = []
    for name, severity, check in checks:
        try:
            details = check()
        except Exception as error:
            severity, details = "problem", [f"The check failed. {reason(error)}"]
        findings += [Finding(name, severity, detail) for detail in details] or [Finding(name, "ok")]
    return findings


def _plugin(manager: MemoryPluginManager, plugin: MemoryPlugin) -> Sequence[str]:
    if plugin.state is PluginState.ERROR:
        return [f"{plugin.error} Mend or uninstall the plugin."]
    if plugin.state is not PluginState.ENABLED:
        return []
    if error := manager._health(plugin).get("error"):
        return [f"It is unhealthy: {error} If a table is lost, restore a backup."]
    return manager.db.read(lambda tx: manager._call(plugin, "memory_check", tx=tx)) or []


def _out_of_reach(manager: MemoryPluginManager) -> list[str]:
    return [
        f"The plugin {name!r} has tables here but {why}, so erase_user refuses. "
        "Install or mend it, or drop its tables."
        for name, why in reach(manager, "memory_erase").obstacles.items()
    ]


def _unowned(manager: MemoryPluginManager) -> list[str]:
    owners = manager.db.read(partial(table_owners, manager))
    return [
        f"No plugin owns the table {table!r}, so copy leaves it out, and erase_user may. "
        "If it holds users' data, import that and drop the table."
        for table, owner in owners.items()
        if owner is None
    ]


def _unscrubbed(manager: MemoryPluginManager) -> list[str]:
    if not manager.db.read(pending_scrubs):
        return []
    return ["An erased user's bytes are still in the file. Run: agent-memory sweep"]


def _stale(manager: MemoryPluginManager) -> list[str]:
    count = blocking(count_stale)(manager.db) if manager.db._catalog.embeds() else 0
    if not count:
        return []
    return [f"{count:,} documents have no vector from this embedder. Run: agent-memory reindex"]
