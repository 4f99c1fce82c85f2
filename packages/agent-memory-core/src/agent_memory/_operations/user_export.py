"""One user's data as a JSON-ready dict, and back."""

from collections.abc import Collection, Mapping
from typing import Any

from .._errors import (
    AgentMemoryError,
    IncompleteExport,
    InvalidInput,
    NewerSchema,
    PluginFailed,
    reason,
)
from .._extras import not_installed
from .._plugins.base import MemoryPlugin
from .._plugins.registry import Registry
from .._plugins.table_owners import reach
from .._search.reindex import reindex
from .._twins import blocking
from ..engine import Transaction
from ..limits import checked_id

FORMAT = 1


def export_user(registry: Registry, user_id: str, skip: Collection[str]) -> dict[str, Any]:
    found = reach(registry, "memory_export", skip)
    if found.obstacles:
        raise IncompleteExport(f"Nothing was exported: {found.advice('leave its data out')}")

    def collect(tx: Transaction) -> dict[str, Any]:
        return {
            plugin.name: data
            for plugin in found.plugins
            if (data := registry.call(plugin, "memory_export", tx=tx, user_id=user_id)) is not None
        }

    export = {"format": FORMAT, "user_id": user_id, "plugins": registry.db.read(collect)}
    left_out = dict.fromkeys([skip] if isinstance(skip, str) else skip, "was skipped")
    return export | ({"left_out": left_out} if left_out else {})


def import_user(registry: Registry, data: object) -> None:
    if not (isinstance(data, Mapping) and isinstance(data.get("plugins"), Mapping)):
        raise InvalidInput(
            "This is not the result of export_user: an object with format, user_id and plugins."
        )
    if (version := data.get("format")) != FORMAT:
        if isinstance(version, int) and version > FORMAT:
            raise NewerSchema(f"A newer release made this export (format {version}). Upgrade.")
        raise InvalidInput(f"The export's format must be {FORMAT}.")
    user_id = checked_id(data.get("user_id"), "The export's user_id")
    sections = [
        (_importer(registry, name), part)
        for name, part in data["plugins"].items()
        if not _empty(part) or _can_import(registry, name)
    ]

    def call(plugin: MemoryPlugin, hook: str, **arguments: object) -> object:
        try:
            return registry.call(plugin, hook, user_id=user_id, **arguments)
        except AgentMemoryError:
            raise
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise InvalidInput(
                f"Nothing was imported: the part for {plugin.name!r} is malformed. " + reason(error)
            ) from error

    prepared = [call(plugin, "memory_prepare_import", data=part) for plugin, part in sections]

    def store(tx: Transaction) -> None:
        for (plugin, part), ready in zip(sections, prepared, strict=True):
            call(plugin, "memory_import", tx=tx, data=part if ready is None else ready)

    registry.db.write(store, user_id=user_id, exclusive=True)
    blocking(reindex)(registry.db, registry.db.catalog, {"user_id": user_id})


def _empty(part: object) -> bool:
    """Whether it holds no value at all, as `{"threads": []}`."""
    unseen = [part]
    while unseen:
        if isinstance(value := unseen.pop(), Mapping):
            unseen += value.values()
        elif value is not None and value != []:
            return False
    return True


def _can_import(registry: Registry, name: str) -> bool:
    plugin = registry.get(name)
    return (
        plugin is not None and plugin in registry.set_up and registry.has(plugin, "memory_import")
    )


def _importer(registry: Registry, name: str) -> MemoryPlugin:
    plugin = registry.get(name)
    if plugin is None:
        raise not_installed(name)
    if not (registry.prepare(plugin) and registry.has(plugin, "memory_import")):
        raise PluginFailed(
            f"Nothing was imported: the plugin {name!r} cannot take its part. "
            f"{plugin.error or 'It has no memory_import hook.'} Fix it, or remove that part."
        )
    return plugin
