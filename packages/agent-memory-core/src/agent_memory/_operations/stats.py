"""How much each plugin holds."""

from dataclasses import dataclass
from typing import Any

from .._plugins.base import PluginState
from .._plugins.registry import Registry
from .._plugins.table_owners import table_owners
from ..engine import Transaction
from ..sql import count_rows

_UNOWNED = "(other tables)"


@dataclass(frozen=True)
class PluginStats:
    """The tables of one plugin, of the `core`, or of nobody."""

    plugin: str
    rows: int
    bytes: int | None
    """With their indexes. `None` if the engine cannot tell."""
    counts: dict[str, int]
    """The plugin's own counts, from `memory_health`."""


def measure(registry: Registry) -> list[PluginStats]:
    def count(tx: Transaction) -> dict[str, dict[str, int]]:
        rows: dict[str, dict[str, int]] = {}
        for table, owner in table_owners(registry, tx).items():
            rows.setdefault(owner or _UNOWNED, {})[table] = count_rows(tx, table)
        return rows

    sizes = registry.db.engine.sizes()
    return [
        PluginStats(
            owner,
            sum(rows.values()),
            sum(sizes.get(table, 0) for table in rows) if sizes else None,
            _counts(registry, owner),
        )
        for owner, rows in sorted(registry.db.read(count).items())
    ]


def _counts(registry: Registry, name: str) -> dict[str, Any]:
    plugin = registry.get(name)
    if plugin is None or plugin.state is not PluginState.ENABLED:
        return {}
    return {key: n for key, n in registry.health(plugin).items() if key.endswith("_count")}
