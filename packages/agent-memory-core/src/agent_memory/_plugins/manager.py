"""Finds plugins, and takes them through their states."""

from __future__ import annotations

import importlib
import itertools
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any

import importlib_metadata
import pluggy

from .. import hookspecs
from .._config import MemoryPluginConfig, plugin_settings
from .._db import schema
from .._db.database import Database
from .._db.migrations import CORE, migrate
from .._errors import (
    AgentMemoryError,
    ConfigError,
    NewerSchema,
    PluginDisabled,
    PluginFailed,
    StorageError,
    reason,
)
from .._extras import not_installed
from .._logging import get_logger
from .._search.embedder import embedder_for
from .._sqlite import open_file
from .._twins import blocking, off_loop, offload
from ..engine import Engine
from .base import MemoryPlugin, PluginState
from .validation import instantiate

ENTRY_POINTS = "agent_memory.plugins"

log = get_logger("agent_memory")


class MemoryPluginManager:
    """The plugins of one database. It starts empty, and opens the database on first need."""

    def __init__(self, db_path: str | os.PathLike[str] | MemoryPluginConfig | None = None) -> None:
        self._config = (
            db_path
            if isinstance(db_path, MemoryPluginConfig)
            else MemoryPluginConfig(db_path=db_path)
        )
        self._embedder = embedder_for(self._config.embed)
        self._hooks = pluggy.PluginManager(hookspecs.PROJECT)
        self._hooks.add_hookspecs(hookspecs)
        self._plugins: dict[str, MemoryPlugin] = {}
        self._entry_points: dict[tuple[str, str], MemoryPlugin] = {}
        self._set_up: list[MemoryPlugin] = []
        self._database: Database | None = None
        self._lock = threading.RLock()

    async def adiscover(self) -> list[str]:
        """Register the installed plugins that are new to this manager, and return their names."""
        return await offload(self._discover)

    discover = blocking(adiscover)

    def register(self, plugin_class: type[MemoryPlugin]) -> MemoryPlugin:
        """Add a plugin, `disabled`; or in `error`, with its reason, if it is broken."""
        label = getattr(plugin_class, "name", None) or getattr(plugin_class, "__name__", "plugin")
        return self._register(str(label), lambda: plugin_class)

    def unregister(self, name: str) -> bool:
        """Disable, tear down and forget a plugin. Its data stays. False for an unknown name."""
        with self._lock:
            plugin = self._plugins.pop(name, None)
            if plugin is None:
                return False
            self._tear_down(plugin)
            if self._hooks.is_registered(plugin):
                self._hooks.unregister(plugin)
            return True

    def get(self, name: str) -> MemoryPlugin | None:
        """The plugin of that name, or `None`."""
        return self._plugins.get(name)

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
            for plugin in self._all()
        ]

    def enable(self, name: str) -> bool:
        """Migrate, set up and enable a plugin. False if it is unknown or ends in `error`."""
        return off_loop(lambda: self._enable(name))

    def disable(self, name: str) -> bool:
        """Make a plugin's service raise `PluginDisabled`. False for an unknown name."""
        plugin = self.get(name)
        if plugin is not None and plugin.state is PluginState.ENABLED:
            plugin.state = PluginState.DISABLED
        return plugin is not None

    async def enable_plugin(self, name: str) -> bool:
        """`enable`, as a coroutine."""
        return await offload(lambda: self._enable(name))

    async def disable_plugin(self, name: str) -> bool:
        """`disable`, as a coroutine."""
        return self.disable(name)

    async def enable_all(self) -> dict[str, bool]:
        """Enable every registered plugin, and say for each whether that worked."""
        return {plugin.name: await self.enable_plugin(plugin.name) for plugin in self._all()}

    async def disable_all(self) -> dict[str, bool]:
        """Disable every registered plugin."""
        return {plugin.name: self.disable(plugin.name) for plugin in self._all()}

    @property
    def db(self) -> Database:
        """The database, opened and migrated."""
        return self._database or off_loop(self._open)

    def close(self) -> None:
        """Tear every plugin down and close the database."""
        off_loop(self._close)

    def _all(self) -> list[MemoryPlugin]:
        return list(self._plugins.values())

    def _enabled(self, hook: str) -> list[MemoryPlugin]:
        return [p for p in self._all() if p.state is PluginState.ENABLED and self._has(p, hook)]

    def _has(self, plugin: MemoryPlugin, hook: str) -> bool:
        return any(
            impl.plugin is plugin for impl in getattr(self._hooks.hook, hook).get_hookimpls()
        )

    def _call(self, plugin: MemoryPlugin, hook: str, **arguments: object) -> Any:
        """One plugin's answer to a hook, or `None`."""
        others = self._hooks.get_plugins() - {plugin}
        answers = self._hooks.subset_hook_caller(hook, others)(**arguments)
        return answers[0] if answers else None

    def _discover(self) -> list[str]:
        importlib.invalidate_caches()
        importlib_metadata.MetadataPathFinder.invalidate_caches()
        found = []
        with self._lock:
            for point in sorted(importlib_metadata.entry_points(group=ENTRY_POINTS), key=str):
                known = self._entry_points.get((point.name, point.value))
                if known and known in self._all() and not self._hooks.is_registered(known):
                    del self._plugins[known.name]  # What it lacked may have been installed since.
                if known not in self._all():
                    plugin = self._register(point.name, point.load)
                    self._entry_points[point.name, point.value] = plugin
                    found.append(plugin.name)
        return found

    def _register(self, label: str, load: Callable[[], Any]) -> MemoryPlugin:
        with self._lock:
            try:
                plugin_class = load()
                for known in self._all():
                    if type(known) is plugin_class:
                        return known
                plugin = instantiate(plugin_class, self._hooks, taken=self._plugins)
                self._hooks.register(plugin, plugin.name)
                plugin.state = PluginState.DISABLED
            except (Exception, SystemExit) as error:
                plugin = MemoryPlugin()
                plugin.name = next(name for name in _variants(label) if name not in self._plugins)
                self._fail(plugin, error)
            plugin._manager = self
            self._plugins[plugin.name] = plugin
            return plugin

    def _settings(self, plugin: MemoryPlugin) -> Any:
        given = self._config._sections().get(plugin.name, {})
        return plugin_settings(plugin.name, plugin.Settings, given)

    def _enable(self, name: str) -> bool:
        with self._lock:
            plugin = self.get(name)
            if plugin is None:
                return False
            if not self._prepare(plugin):
                log.warning("plugin_failed", plugin=name, error=plugin.error)
                return False
            plugin.state = PluginState.ENABLED
            return True

    def _prepare(self, plugin: MemoryPlugin) -> bool:
        """Migrate and set up a plugin, so that its hooks can run. False if it is broken."""
        with self._lock:
            if plugin in self._set_up or not self._hooks.is_registered(plugin):
                return plugin in self._set_up
            plugin.settings = self._settings(plugin)
            db = self.db._gated(lambda: _require_enabled(plugin))
            plugin.state, plugin.error = PluginState.INIT, None
            try:
                migrations = self._call(plugin, "memory_migrations") or []
                migrate(db._engine, plugin.name, migrations, plugin.tables)
                plugin.service = self._call(plugin, "memory_setup", db=db, settings=plugin.settings)
            except Exception as error:
                self._fail(plugin, error)
                if isinstance(error, ConfigError | NewerSchema | StorageError):
                    raise
                return False
            plugin.state = PluginState.DISABLED
            self._set_up.append(plugin)
            return True

    def _service(self, name: str) -> Any:
        plugin = self.get(name)
        if plugin is None:
            raise not_installed(name)
        if plugin not in self._set_up:
            raise _unavailable(plugin)
        return plugin.service

    def _fail(self, plugin: MemoryPlugin, error: BaseException) -> None:
        plugin.state, plugin.error = PluginState.ERROR, reason(error)

    def _health(self, plugin: MemoryPlugin) -> dict[str, Any]:
        report = {"plugin": plugin.name, "status": "healthy", "state": plugin.state.value}
        try:
            _require_enabled(plugin)
            counts = self.db.read(lambda tx: self._call(plugin, "memory_health", tx=tx))
        except Exception as error:
            return {**report, "status": "unhealthy", "error": reason(error)}
        return {**report, **(counts or {}), **report}

    def _open(self) -> Database:
        with self._lock:
            if self._database is None:
                engine = self._engine_for(self._config.db_path)
                try:
                    tables = schema.LEDGER_TABLES + schema.TABLES
                    migrate(engine, CORE, schema.MIGRATIONS, tables)
                except BaseException:
                    engine.close()
                    raise
                self._database = Database(engine, self._embedder)
            return self._database

    def _engine_for(self, location: str) -> Engine:
        scheme, is_url, _ = location.partition("://")
        if not is_url:
            return open_file(location)
        engine: Engine | None = self._hooks.hook.memory_engine(url=location)
        if engine is not None:
            return engine
        if scheme.startswith("postgres") and self.get("postgres") is None:
            raise not_installed("postgres")
        raise ConfigError(
            f"No plugin opens {scheme}:// URLs. Set db_path to a file or a postgresql:// URL."
        )

    def _tear_down(self, plugin: MemoryPlugin) -> None:
        if plugin in self._set_up:
            self._set_up.remove(plugin)
            try:
                self._call(plugin, "memory_teardown")
            except Exception as error:
                log.warning("teardown_failed", plugin=plugin.name, error=reason(error))
            plugin.state = PluginState.DISABLED

    def _close(self) -> None:
        with self._lock:
            for plugin in self._set_up[::-1]:
                self._tear_down(plugin)
            if self._database is not None:
                self._database._close()


def _variants(label: str) -> Iterator[str]:
    yield label
    yield from (f"{label}#{number}" for number in itertools.count(2))


def _require_enabled(plugin: MemoryPlugin) -> None:
    if plugin.state not in (PluginState.ENABLED, PluginState.INIT):
        raise _unavailable(plugin)


def _unavailable(plugin: MemoryPlugin) -> AgentMemoryError:
    if plugin.state is PluginState.ERROR:
        return PluginFailed(
            f"The plugin {plugin.name!r} is broken: {plugin.error} Mend or uninstall it."
        )
    return PluginDisabled(
        f"The plugin {plugin.name!r} is disabled. "
        f"Call memory.plugins.enable({plugin.name!r}), or add it to enabled_plugins."
    )
