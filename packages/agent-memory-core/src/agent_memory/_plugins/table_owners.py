"""Which plugins have data in the database, whether or not they are enabled or installed."""

from collections.abc import Collection
from dataclasses import dataclass

from .._db.migrations import CORE, recorded_owners
from ..engine import Transaction
from .base import MemoryPlugin
from .registry import Registry


def table_owners(registry: Registry, tx: Transaction) -> dict[str, str | None]:
    """Every table that exists, with its plugin's name if it has one."""
    declared = {table: plugin.name for plugin in registry.all() for table in plugin.tables}
    owners = declared | recorded_owners(tx)
    return {table: owners.get(table) for table in registry.db.tables(tx)}


def holders(registry: Registry, tx: Transaction) -> set[str]:
    """The names of the plugins that have tables in the database."""
    return {owner for owner in table_owners(registry, tx).values() if owner and owner != CORE}


@dataclass(frozen=True)
class Reach:
    """The plugins whose hook can run, and why each other holder's cannot."""

    plugins: list[MemoryPlugin]
    obstacles: dict[str, str]
    considered: set[str]
    """The names of all that were looked at, or skipped."""

    def advice(self, skipping: str) -> str:
        """The obstacles, and what to do. `skipping` says what it means to skip a plugin."""
        causes = "; ".join(f"{name!r}, which {why}" for name, why in self.obstacles.items())
        return (
            f"the database holds tables of the plugin {causes}. Install or fix it, or {skipping} "
            f"with skip={list(self.obstacles)!r} (--skip)."
        )


def reach(
    registry: Registry, hook: str, skip: Collection[str] = (), *, optional: bool = False
) -> Reach:
    """Set up every plugin that has data, disabled ones too, so that `hook` can run.

    To lack an `optional` hook is no obstacle.
    """
    skip = [skip] if isinstance(skip, str) else skip
    holding = registry.db.read(lambda tx: holders(registry, tx))
    plugins, obstacles = [], {}
    names = holding.union(plugin.name for plugin in registry.set_up)
    for name in sorted(names.difference(skip)):
        plugin = registry.get(name)
        if plugin is None:
            obstacles[name] = "is not installed"
        elif not registry.prepare(plugin):
            obstacles[name] = f"is broken ({plugin.error})"
        elif registry.has(plugin, hook):
            plugins.append(plugin)
        elif name in holding and not optional:
            obstacles[name] = f"has no {hook} hook"
    return Reach(plugins, obstacles, names.union(skip))
