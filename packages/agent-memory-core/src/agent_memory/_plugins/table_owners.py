"""Which plugins have data in the database, whether or not they are enabled or installed."""

from collections.abc import Collection
from dataclasses import dataclass

from .._db.migrations import CORE, recorded_owners
from ..engine import Transaction
from .base import MemoryPlugin
from .manager import MemoryPluginManager


def table_owners(manager: MemoryPluginManager, tx: Transaction) -> dict[str, str | None]:
    """Every table that exists, with its plugin's name if it has one."""
    declared = {table: plugin.name for plugin in manager._all() for table in plugin.tables}
    owners = declared | recorded_owners(tx)
    return {table: owners.get(table) for table in manager.db.tables(tx)}


def holders(manager: MemoryPluginManager, tx: Transaction) -> set[str]:
    """The names of the plugins that have tables in the database."""
    return {owner for owner in table_owners(manager, tx).values() if owner and owner != CORE}


@dataclass(frozen=True)
class Reach:
    """The plugins whose hook can run, and why each other holder's cannot."""

    plugins: list[MemoryPlugin]
    obstacles: dict[str, str]


def reach(manager: MemoryPluginManager, hook: str, skip: Collection[str] = ()) -> Reach:
    """Set up every plugin that has data, disabled ones too, so that `hook` can run."""
    holding = manager.db.read(lambda tx: holders(manager, tx))
    plugins, obstacles = [], {}
    for name in sorted(holding.union(plugin.name for plugin in manager._set_up).difference(skip)):
        plugin = manager.get(name)
        if plugin is None:
            obstacles[name] = "is not installed"
        elif not manager._prepare(plugin):
            obstacles[name] = f"is broken ({plugin.error})"
        elif manager._has(plugin, hook):
            plugins.append(plugin)
        elif name in holding:
            obstacles[name] = f"has no {hook} hook"
    return Reach(plugins, obstacles)
