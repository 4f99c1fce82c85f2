"""What an application can do with its plugins: list, enable and disable them."""

from __future__ import annotations

from typing import Any

from .._db.database import Database
from .._twins import blocking, off_loop, offload
from .base import MemoryPlugin
from .registry import Registry


class PluginControls:
    """The methods of `MemoryPluginManager`."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    async def adiscover(self) -> list[str]:
        """Register the installed plugins that are new to this manager, and return their names."""
        return await offload(self._registry.discover)

    discover = blocking(adiscover)

    def register(self, plugin_class: type[MemoryPlugin]) -> MemoryPlugin:
        """Add a plugin, `disabled`; or in `error`, with its reason, if it is broken."""
        return self._registry.add(plugin_class)

    def unregister(self, name: str) -> bool:
        """Disable, tear down and forget a plugin. Its data stays. False for an unknown name."""
        return self._registry.unregister(name)

    def get(self, name: str) -> MemoryPlugin | None:
        """The plugin of that name, or `None`."""
        return self._registry.get(name)

    def list_plugins(self) -> list[dict[str, str]]:
        """Each plugin's name, version, description and state, and its `error` if it has one."""
        return [
            {
                "name": plugin.name,
                "version": plugin.version,
                "description": plugin.description,
                "state": plugin.state.value,
                **({"error": plugin.error} if plugin.error else {}),
            }
            for plugin in self._registry.all()
        ]

    def enable(self, name: str) -> bool:
        """Migrate, set up and enable a plugin. False if it is unknown or ends in `error`."""
        return off_loop(lambda: self._registry.enable(name))

    def disable(self, name: str) -> bool:
        """Make a plugin's service raise `PluginDisabled`. False for an unknown name."""
        return self._registry.disable(name)

    async def enable_plugin(self, name: str) -> bool:
        """`enable`, as a coroutine."""
        return await offload(lambda: self._registry.enable(name))

    async def disable_plugin(self, name: str) -> bool:
        """`disable`, as a coroutine."""
        return self.disable(name)

    async def enable_all(self) -> dict[str, bool]:
        """Enable every registered plugin, and say for each whether that worked."""
        return {
            plugin.name: await self.enable_plugin(plugin.name) for plugin in self._registry.all()
        }

    async def disable_all(self) -> dict[str, bool]:
        """Disable every registered plugin."""
        return {plugin.name: self.disable(plugin.name) for plugin in self._registry.all()}

    @property
    def db(self) -> Database:
        """The database, opened and migrated."""
        return self._registry.db

    @property
    def hook(self) -> Any:
        """pluggy's caller over the enabled plugins: `memory.plugins.hook.memory_tools()`."""
        return self._registry.hooks.relay

    def close(self) -> None:
        """Tear every plugin down and close the database."""
        off_loop(self._registry.close)
