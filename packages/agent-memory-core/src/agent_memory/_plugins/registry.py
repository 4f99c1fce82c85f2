"""Finds plugins, takes them through their states, and calls their hooks."""

from __future__ import annotations

import importlib
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import importlib_metadata
import pluggy

from .. import hookspecs
from .._config import MemoryPluginConfig, plugin_settings
from .._db import schema
from .._db.database import RootDatabase
from .._db.events import Event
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
from .._twins import off_loop
from ..engine import Engine, Transaction
from .base import MemoryPlugin, PluginState, bind
from .validation import instantiate

ENTRY_POINTS = "agent_memory.plugins"

log = get_logger("agent_memory")


class Registry:
    """The plugins of one database, as the core itself works with them."""

    def __init__(self, config: MemoryPluginConfig) -> None:
        self.config = config
        self._embedder = embedder_for(self.config.embed)
        self.hooks = pluggy.PluginManager(hookspecs.PROJECT)
        self.hooks.add_hookspecs(hookspecs)
        self._plugins: dict[str, MemoryPlugin] = {}
        self._entry_points: dict[tuple[str, str], MemoryPlugin] = {}
        self.set_up: list[MemoryPlugin] = []
        self._database: RootDatabase | None = None
        self._lock = threading.RLock()
        self.memory: Any = None

    @property
    def db(self) -> RootDatabase:
        """The database, opened and migrated."""
        return self._database or off_loop(self.open)

    def unregister(self, name: str) -> bool:
        """Disable, tear down and forget a plugin. Its data stays. False for an unknown name."""
        with self._lock:
            plugin = self._plugins.pop(name, None)
            if plugin is None:
                return False
            self._tear_down(plugin)
            if self.hooks.is_registered(plugin):
                self.hooks.unregister(plugin)
            return True

    def get(self, name: str) -> MemoryPlugin | None:
        """The plugin of that name, or `None`."""
        return self._plugins.get(name)

    def all(self) -> list[MemoryPlugin]:
        return list(self._plugins.values())

    def enabled(self, hook: str) -> list[MemoryPlugin]:
        return [p for p in self.all() if p.state is PluginState.ENABLED and self.has(p, hook)]

    def has(self, plugin: MemoryPlugin, hook: str) -> bool:
        return any(impl.plugin is plugin for impl in getattr(self.hooks.hook, hook).get_hookimpls())

    def call(self, plugin: MemoryPlugin, hook: str, **arguments: object) -> Any:
        """One plugin's answer to a hook, or `None`."""
        others = self.hooks.get_plugins() - {plugin}
        answers = self.hooks.subset_hook_caller(hook, others)(**arguments)
        return answers[0] if answers else None

    def listening(self) -> bool:
        return bool(self.hooks.hook.memory_event.get_hookimpls())

    def tell(self, events: Sequence[Event]) -> None:
        for event, plugin in itertools.product(events, self.enabled("memory_event")):
            try:
                self.call(plugin, "memory_event", event=event)
            except Exception as error:
                log.warning("listener_failed", plugin=plugin.name, error=type(error).__name__)

    def thread_deleted(self, tx: Transaction, thread_id: str, user_id: str | None) -> None:
        for plugin in self.set_up:
            self.call(plugin, "memory_thread_deleted", tx=tx, thread_id=thread_id, user_id=user_id)

    def discover(self) -> list[str]:
        importlib.invalidate_caches()
        importlib_metadata.MetadataPathFinder.invalidate_caches()
        found = []
        with self._lock:
            for point in sorted(importlib_metadata.entry_points(group=ENTRY_POINTS), key=str):
                known = self._entry_points.get((point.name, point.value))
                if known and known in self.all() and not self.hooks.is_registered(known):
                    del self._plugins[known.name]  # What it lacked may have been installed since.
                if known not in self.all():
                    plugin = self.register(point.name, point.load)
                    self._entry_points[point.name, point.value] = plugin
                    found.append(plugin.name)
        return found

    def add(self, plugin_class: type[MemoryPlugin]) -> MemoryPlugin:
        label = getattr(plugin_class, "name", None) or getattr(plugin_class, "__name__", "plugin")
        return self.register(str(label), lambda: plugin_class)

    def register(self, label: str, load: Callable[[], Any]) -> MemoryPlugin:
        with self._lock:
            try:
                plugin_class = load()
                for known in self.all():
                    if type(known) is plugin_class:
                        return known
                plugin = instantiate(plugin_class, self.hooks, taken=self._plugins)
                self.hooks.register(plugin, plugin.name)
                plugin.state = PluginState.DISABLED
            except (Exception, SystemExit) as error:
                plugin = MemoryPlugin()
                plugin.name = next(name for name in _variants(label) if name not in self._plugins)
                self._fail(plugin, error)
            bind(plugin, partial(self.health, plugin))
            self._plugins[plugin.name] = plugin
            return plugin

    def settings(self, plugin: MemoryPlugin) -> Any:
        given = self.config.sections().get(plugin.name, {})
        return plugin_settings(plugin.name, plugin.Settings, given)

    def enable(self, name: str) -> bool:
        with self._lock:
            plugin = self.get(name)
            if plugin is None:
                return False
            if not self.prepare(plugin):
                log.warning("plugin_failed", plugin=name, error=plugin.error)
                return False
            plugin.state = PluginState.ENABLED
            return True

    def prepare(self, plugin: MemoryPlugin) -> bool:
        """Migrate and set up a plugin, so that its hooks can run. False if it is broken."""
        with self._lock:
            if plugin in self.set_up or not self.hooks.is_registered(plugin):
                return plugin in self.set_up
            plugin.settings = self.settings(plugin)
            db = self.db.gated(lambda: _require_enabled(plugin))
            plugin.state, plugin.error = PluginState.INIT, None
            try:
                migrations = self.call(plugin, "memory_migrations") or []
                migrate(self.db.engine, plugin.name, migrations, plugin.tables)
                plugin.service = self.call(
                    plugin, "memory_setup", db=db, settings=plugin.settings, memory=self.memory
                )
            except Exception as error:
                self._fail(plugin, error)
                if isinstance(error, ConfigError | NewerSchema | StorageError):
                    raise
                return False
            plugin.state = PluginState.DISABLED
            self.set_up.append(plugin)
            return True

    def service(self, name: str) -> Any:
        plugin = self.get(name)
        if plugin is None:
            raise not_installed(name)
        if plugin not in self.set_up:
            raise _unavailable(plugin)
        return plugin.service

    def _fail(self, plugin: MemoryPlugin, error: BaseException) -> None:
        plugin.state, plugin.error = PluginState.ERROR, reason(error)

    def health(self, plugin: MemoryPlugin) -> dict[str, Any]:
        report = {"plugin": plugin.name, "status": "healthy", "state": plugin.state.value}
        try:
            _require_enabled(plugin)
            counts = self.db.read(lambda tx: self.call(plugin, "memory_health", tx=tx))
        except Exception as error:
            return {**report, "status": "unhealthy", "error": reason(error)}
        return {**report, **(counts or {}), **report}

    def open(self) -> RootDatabase:
        with self._lock:
            if self._database is None:
                engine = self._engine_for(self.config.db_path)
                try:
                    tables = schema.LEDGER_TABLES + schema.TABLES
                    migrate(engine, CORE, schema.MIGRATIONS, tables)
                except BaseException:
                    engine.close()
                    raise
                self._database = RootDatabase(engine, self._embedder, self)
            return self._database

    def _engine_for(self, location: str) -> Engine:
        scheme, is_url, _ = location.partition("://")
        if not is_url:
            return open_file(location)
        if self.config.encryption_key:
            raise ConfigError(
                "encryption_key encrypts a file, and db_path is a URL. Unset it, and use the "
                "server's own means: an encrypted disk, and sslmode=verify-full in the URL."
            )
        engine: Engine | None = self.hooks.hook.memory_engine(url=location)
        if engine is not None:
            return engine
        if scheme.startswith("postgres") and self.get("postgres") is None:
            raise not_installed("postgres")
        raise ConfigError(
            f"No plugin opens {scheme}:// URLs. Set db_path to a file or a postgresql:// URL."
        )

    def _tear_down(self, plugin: MemoryPlugin) -> None:
        if plugin in self.set_up:
            self.set_up.remove(plugin)
            try:
                self.call(plugin, "memory_teardown")
            except Exception as error:
                log.warning("teardown_failed", plugin=plugin.name, error=reason(error))
            plugin.state = PluginState.DISABLED

    def close(self) -> None:
        with self._lock:
            for plugin in self.set_up[::-1]:
                self._tear_down(plugin)
            if self._database is not None:
                self._database.close()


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
