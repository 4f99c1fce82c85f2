"""Finds plugins, takes them through their states, and calls their hooks."""

from __future__ import annotations

import importlib
import itertools
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import importlib_metadata

from .._concurrency import after_fork
from .._config import MemoryPluginConfig, plugin_settings
from .._db import schema
from .._db.database import RootDatabase
from .._db.migrations import CORE, migrate, recorded_owners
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
from .._search.options import SearchOptions
from .._sqlite import open_file
from .._twins import off_loop
from ..engine import Engine
from .base import MemoryPlugin, PluginState, bind
from .hooks import Hooks
from .listeners import Listeners
from .validation import instantiate

ENTRY_POINTS = "agent_memory.plugins"

log = get_logger("agent_memory")


class Registry:
    """The plugins of one database, as the core itself works with them."""

    def __init__(
        self,
        config: MemoryPluginConfig,
        new_memory: Callable[[Registry], object],
        memory: object = None,
    ) -> None:
        """`memory_setup` is given `memory`, or else what `new_memory` builds on this registry."""
        self.config = config
        self.hooks = Hooks()
        self.set_up: list[MemoryPlugin] = []
        self.listeners = Listeners(self, lambda: set(self.db.read(recorded_owners).values()))
        self.on_demand: set[str] = set()
        """The plugins to enable when their service is first asked for."""
        self._new_memory, self._memory = new_memory, memory
        self._plugins: dict[str, MemoryPlugin] = {}
        self._entry_points: dict[tuple[str, str], MemoryPlugin] = {}
        self._database: RootDatabase | None = None
        self.after_fork()
        after_fork(self)

    def after_fork(self) -> None:
        self._lock = threading.RLock()
        self._in_setup: int | None = None
        """The thread that is setting a plugin up."""

    @property
    def db(self) -> RootDatabase:
        """The database, opened and migrated."""
        return self._database or off_loop(self.open)

    def for_database(self, config: MemoryPluginConfig) -> Registry:
        """A registry of the installed plugins for another database. None of them is enabled."""
        other = Registry(config, self._new_memory)
        other.discover()
        return other

    def get(self, name: str) -> MemoryPlugin | None:
        return self._plugins.get(name)

    def all(self) -> list[MemoryPlugin]:
        return list(self._plugins.values())

    def enabled(self, hook: str) -> list[MemoryPlugin]:
        return [p for p in self.all() if p.state is PluginState.ENABLED and self.has(p, hook)]

    def has(self, plugin: MemoryPlugin, hook: str) -> bool:
        return self.hooks.has(plugin, hook)

    def answers(self, plugin: MemoryPlugin, hook: str, **arguments: object) -> list[Any]:
        """One plugin's answer to a hook, in a list that wrappers may have changed or added to."""
        return self.hooks.call(plugin, hook, **arguments)

    def call(self, plugin: MemoryPlugin, hook: str, **arguments: object) -> Any:
        """One plugin's answer to a hook, or `None`."""
        return next(iter(self.answers(plugin, hook, **arguments)), None)

    def _first(self, hook: str, **arguments: object) -> Any:
        """The first answer of any plugin, enabled or not. They have settings, but no service."""
        able = [p for p in self.all() if self.has(p, hook) and self._configure(p)]
        return self.hooks.first(able, hook, **arguments)

    def discover(self) -> list[str]:
        importlib.invalidate_caches()
        importlib_metadata.MetadataPathFinder.invalidate_caches()
        found = []
        with self._lock:
            for point in sorted(importlib_metadata.entry_points(group=ENTRY_POINTS), key=str):
                known = self._entry_points.get((point.name, point.value))
                if known and known in self.all() and not self.hooks.usable(known):
                    self.unregister(known.name)  # What it lacked may have been installed since.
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
            faults = {known.name: self.hooks.fault(known) for known in self.all()}
            try:
                plugin_class = load()
                for known in self.all():
                    if type(known) is plugin_class:
                        return known
                plugin = instantiate(plugin_class, taken=self._plugins)
                self.hooks.add(plugin)
                plugin.state = PluginState.DISABLED
            except (Exception, SystemExit) as error:
                plugin = MemoryPlugin()
                plugin.name = next(name for name in _variants(label) if name not in self._plugins)
                _fail(plugin, error)
            bind(plugin, partial(self.health, plugin))
            self._plugins[plugin.name] = plugin
            # A hook that this one declares may be what another waits for, or does not fit.
            for each in self.all():
                if (fault := self.hooks.fault(each)) != faults.get(each.name):
                    each.state = PluginState.ERROR if fault else PluginState.DISABLED
                    each.error = fault
            return plugin

    def unregister(self, name: str) -> bool:
        with self._lock:
            plugin = self._plugins.pop(name, None)
            if plugin is not None:
                self._tear_down(plugin)
                self.hooks.remove(plugin)
            return plugin is not None

    def wanted(self, name: str) -> bool:
        """Whether the settings have this plugin enabled."""
        return self.config.enabled_plugins is None or name in self.config.enabled_plugins

    def asked_for(self, name: str) -> bool:
        """Whether the settings name this plugin, which makes a mistake in its own the user's."""
        return name in (*self.config.sections(), *(self.config.enabled_plugins or ()))

    def settings(self, plugin: MemoryPlugin) -> Any:
        given = self.config.sections().get(plugin.name, {})
        return plugin_settings(plugin.name, plugin.Settings, given)

    def _configure(self, plugin: MemoryPlugin) -> bool:
        """Give a plugin its settings. Being installed alone does not let it stop a program."""
        try:
            if plugin not in self.set_up and plugin.state is not PluginState.INIT:
                plugin.settings = self.settings(plugin)
        except Exception as error:
            if self.asked_for(plugin.name):
                raise
            _fail(plugin, error)
            return False
        return True

    def enable(self, name: str) -> bool:
        with self._lock:
            plugin = self.get(name)
            if plugin is None:
                return False
            if self.prepare(plugin):
                self.hooks.switch_on(name)
                plugin.state, plugin.error = PluginState.ENABLED, None
            self.on_demand.discard(name)
            if plugin.state is not PluginState.ENABLED:
                log.warning("plugin_failed", plugin=name, error=plugin.error)
            return plugin.state is PluginState.ENABLED

    def disable(self, name: str) -> bool:
        self.on_demand.discard(name)
        plugin = self.get(name)
        if plugin is not None and plugin.state is PluginState.ENABLED:
            self.hooks.switch_off(name)
            plugin.state = PluginState.DISABLED
        return plugin is not None

    def prepare(self, plugin: MemoryPlugin) -> bool:
        """Migrate and set up a plugin, so that its hooks can run. False if it is broken."""
        with self._lock:
            if not self.hooks.usable(plugin):
                return False
            if plugin in self.set_up:
                return True
            if plugin.state is PluginState.INIT:
                raise PluginFailed(
                    f"The service of {plugin.name!r} was asked for during its own setup, perhaps "
                    "by a plugin that it needs. Keep `memory`, and ask for the service later."
                )
            return self._configure(plugin) and self._set_up(plugin)

    def _set_up(self, plugin: MemoryPlugin) -> bool:
        db = self.db.gated(partial(_require_enabled, plugin))
        self._memory = self._memory or self._new_memory(self)
        plugin.state, plugin.error = PluginState.INIT, None
        outer, self._in_setup = self._in_setup, threading.get_ident()
        try:
            migrations = self.call(plugin, "memory_migrations") or []
            migrate(self.db.engine, plugin.name, migrations, plugin.tables)
            plugin.service = self.call(
                plugin, "memory_setup", db=db, settings=plugin.settings, memory=self._memory
            )
        except BaseException as error:
            _fail(plugin, error)
            misconfigured = isinstance(error, ConfigError) and self.asked_for(plugin.name)
            interrupted = not isinstance(error, Exception | SystemExit)
            if misconfigured or interrupted or isinstance(error, NewerSchema | StorageError):
                raise
            return False
        finally:
            self._in_setup = outer
        plugin.state = PluginState.DISABLED
        self.set_up.append(plugin)
        return True

    def service(self, name: str) -> Any:
        plugin = self.get(name)
        if plugin is None:
            raise not_installed(name)
        # One plugin's setup may need another, whose turn has not come yet.
        if self._in_setup == threading.get_ident() and plugin not in self.set_up:
            self.prepare(plugin)
            if self.wanted(name):
                self.enable(name)
        if name in self.on_demand:
            off_loop(lambda: self.enable(name))
        if plugin not in self.set_up:
            raise _unavailable(plugin)
        return plugin.service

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
                search = SearchOptions(
                    self.config.embed,
                    batch_size=self.config.embed_batch_size,
                    timeout=self.config.embed_timeout,
                    cache_mb=self.config.search_cache_mb,
                    find_embedder=lambda name: self._first("memory_embedder", name=name),
                )
                engine = self._engine_for(self.config.db_path)
                try:
                    tables = schema.LEDGER_TABLES + schema.TABLES
                    migrate(engine, CORE, schema.MIGRATIONS, tables)
                except BaseException:
                    engine.close()
                    raise
                self._database = RootDatabase(engine, search, self.listeners)
            return self._database

    def _engine_for(self, location: str) -> Engine:
        scheme, is_url, _ = location.partition("://")
        if not is_url:
            return open_file(location, self.config.key())
        if self.config.encryption_key:
            raise ConfigError(
                "encryption_key encrypts a file, and db_path is a URL. Unset it, and use the "
                "server's own means: an encrypted disk, and sslmode=verify-full in the URL."
            )
        engine: Engine | None = self._first("memory_engine", url=location)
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
            self.hooks.switch_off(plugin.name)
            plugin.state = PluginState.DISABLED

    def close(self) -> None:
        with self._lock:
            for plugin in self.set_up[::-1]:
                self._tear_down(plugin)
            if self._database is not None:
                self._database.close()


def _fail(plugin: MemoryPlugin, error: BaseException) -> None:
    plugin.state, plugin.error = PluginState.ERROR, reason(error)


def _variants(label: str) -> Iterator[str]:
    yield label
    yield from (f"{label}#{number}" for number in itertools.count(2))


def _require_enabled(plugin: MemoryPlugin) -> None:
    if plugin.state not in (PluginState.ENABLED, PluginState.INIT):
        raise _unavailable(plugin)


def _unavailable(plugin: MemoryPlugin) -> AgentMemoryError:
    if plugin.state is PluginState.ERROR:
        return PluginFailed(
            f"The plugin {plugin.name!r} is broken: {plugin.error} Fix or uninstall it."
        )
    return PluginDisabled(
        f"The plugin {plugin.name!r} is disabled. "
        f"Call memory.plugins.enable({plugin.name!r}), or add it to enabled_plugins."
    )
