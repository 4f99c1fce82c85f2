"""The one object that an application holds."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

from ._config import MemoryPluginConfig, unknown_setting
from ._db import users
from ._db.database import Database
from ._errors import ConfigError, InvalidInput, PluginNotInstalled
from ._extras import BUNDLED, not_installed
from ._operations import erase, user_export
from ._operations.context import SEPARATOR, build_sections, wrap_section
from ._operations.doctor import Finding, examine
from ._operations.erase import ErasedThread
from ._operations.stats import PluginStats, measure
from ._operations.sweep import Sweeper, sweep_all
from ._plugins.base import MemoryPlugin, PluginState
from ._plugins.manager import PluginControls
from ._plugins.registry import Registry
from ._services import Services
from ._twins import blocking, off_loop, offload
from .limits import DEFAULT_BUDGET_TOKENS, MAX_ID_BYTES, checked_id, checked_text
from .phrases import Phrase
from .telemetry import span

T = TypeVar("T")

_STORAGE_HOOKS = {
    f"memory_{name}"
    for name in [
        "check",
        "commands",
        "embedder",
        "engine",
        "erase",
        "erase_thread",
        "export",
        "health",
        "hookspecs",
        "import",
        "migrations",
        "routes",
        "setup",
        "sweep",
        "teardown",
    ]
}
"""A plugin that has only these takes no part in a conversation until its service is used."""


class MemoryPluginManager(PluginControls):
    """The plugins of one database. It starts empty, and opens the database on first need."""

    def __init__(
        self, db_path: str | os.PathLike[str] | MemoryPluginConfig | Registry | None = None
    ) -> None:
        if not isinstance(db_path, MemoryPluginConfig | Registry):
            db_path = MemoryPluginConfig(db_path=db_path)
        super().__init__(db_path if isinstance(db_path, Registry) else new_registry(db_path))


class AgentMemory(Services):
    """Every installed kind of memory, on one database. `memory.<plugin name>` is its service.

    Safe to build at import time and on an event loop, to share between threads and loops, and to
    leave unclosed. `plugins` are classes to register beside the installed ones. Any further
    keyword is a setting, or a plugin's settings: `store={"ttl_days": 7}`.
    """

    def __init__(
        self,
        db_path: str | os.PathLike[str] | None = None,
        *,
        enabled_plugins: Iterable[str] | None = None,
        embed: object = None,
        plugins: Iterable[type[MemoryPlugin]] = (),
        **plugin_settings: Any,
    ) -> None:
        self._open(
            MemoryPluginConfig(
                db_path=db_path, enabled_plugins=enabled_plugins, embed=embed, **plugin_settings
            ),
            plugins,
        )

    @classmethod
    def from_config(
        cls,
        config: MemoryPluginConfig,
        *,
        plugins: Iterable[type[MemoryPlugin]] = (),
        lazy: bool = False,
    ) -> Self:
        """Build from settings that were gathered earlier.

        With `lazy`, a plugin that only stores data is enabled when its service is first used.
        """
        memory = cls.__new__(cls)
        cls._open(memory, config, plugins, lazy=lazy)
        return memory

    def _use(self, registry: Registry) -> None:
        self._registry = registry
        self._plugins = MemoryPluginManager(registry)
        self._sweeper = Sweeper(registry)

    def _open(
        self,
        config: MemoryPluginConfig,
        plugins: Iterable[type[MemoryPlugin]],
        *,
        lazy: bool = False,
    ) -> None:
        self._use(Registry(config, _OnRegistry, self))
        try:
            off_loop(lambda: _start(self._registry, plugins, lazy=lazy))
        except BaseException:
            off_loop(self._registry.close)
            raise
        self._sweeper.start()

    @property
    def plugins(self) -> MemoryPluginManager:
        """Lists, enables and disables plugins, also while the program runs."""
        return self._plugins

    @property
    def db(self) -> Database:
        """The database that all plugins share."""
        return self._registry.db

    def service(self, kind: type[T]) -> T:
        """The service of that type: the typed form of `memory.<plugin name>`."""
        for plugin in self._registry.all():
            if isinstance(plugin.service, kind):
                return plugin.service
        package = kind.__module__.partition(".")[0]
        for plugin in self._registry.all():
            if type(plugin).__module__.partition(".")[0] == package:
                service = self._registry.service(plugin.name)  # Raises if disabled or broken.
                if isinstance(service, kind):
                    return service
        raise PluginNotInstalled(
            f"No plugin has a service of type {kind.__name__}. See `agent-memory plugins`."
        )

    async def ahealth(self) -> dict[str, dict[str, Any]]:
        """For each plugin that is not disabled, its status and counts, or its error."""
        return {
            plugin.name: await plugin.health_check()
            for plugin in self._registry.all()
            if plugin.state is not PluginState.DISABLED
        }

    async def adoctor(self) -> list[Finding]:
        """Check the storage, the plugins and their data. Each finding says what to do."""
        return await offload(lambda: examine(self._registry))

    async def astats(self) -> list[PluginStats]:
        """The rows, bytes and counts of each plugin."""
        return await offload(lambda: measure(self._registry))

    async def alist_users(
        self, prefix: str = "", *, limit: int | None = None, offset: int = 0
    ) -> list[str]:
        """The ids that anything was written for, sorted, less those that were erased."""
        start = checked_text(prefix, "The prefix", MAX_ID_BYTES)
        most, skipped = None if limit is None else _count(limit, "limit"), _count(offset, "offset")
        return await self.db.aread(lambda tx: users.page(tx, start, most, skipped))

    async def afind_users(self, text: str, *, limit: int = 50) -> list[str]:
        """Those of `list_users` that hold `text`, in any case."""
        phrase, most = Phrase(text), _count(limit, "limit")
        return await self.db.aread(lambda tx: users.holding(tx, self.db.dialect, phrase, most))

    async def acontext(
        self,
        user_id: str | int,
        query: str = "",
        budget_tokens: int = DEFAULT_BUDGET_TOKENS,
        *,
        agent: str | None = None,
    ) -> str:
        """What all plugins know of a user that bears on `query`, as a section of a prompt."""
        with span("search_memory", "prompt"):
            sections = await self.acontext_by_plugin(user_id, query, budget_tokens, agent=agent)
        return SEPARATOR.join(sections.values())

    async def acontext_by_plugin(
        self,
        user_id: str | int,
        query: str = "",
        budget_tokens: int = DEFAULT_BUDGET_TOKENS,
        *,
        agent: str | None = None,
        skip: Collection[str] = (),
    ) -> dict[str, str]:
        """The parts of `context`, by the name of their plugin, less the plugins to `skip`."""
        return await build_sections(self._registry, user_id, query, budget_tokens, agent, skip)

    async def awrap_context(
        self,
        plugin_name: str,
        text: str,
        user_id: str | int,
        query: str = "",
        budget_tokens: int = DEFAULT_BUDGET_TOKENS,
        *,
        agent: str | None = None,
    ) -> str:
        """`text` as the wrappers of `memory_context` leave it, had that plugin returned it."""
        return await wrap_section(
            self._registry, plugin_name, text, user_id, query, budget_tokens, agent
        )

    async def aexport_user(
        self, user_id: str | int, *, skip: Collection[str] = ()
    ) -> dict[str, Any]:
        """All of a user's data, from one snapshot, ready for JSON. `skip` leaves plugins out."""
        user = checked_id(user_id)
        return await offload(lambda: user_export.export_user(self._registry, user, skip))

    async def aimport_user(self, data: Mapping[str, Any]) -> None:
        """Store what `export_user` returned: all of it, or nothing."""
        await offload(lambda: user_export.import_user(self._registry, data))

    async def aerase_user(
        self, user_id: str | int, *, scrub: bool = True, skip: Collection[str] = ()
    ) -> dict[str, int]:
        """Delete a user from every plugin and from the file's bytes, and refuse their writes.

        Returns how many records went from each plugin. `scrub=False` leaves the bytes to the next
        sweep. `skip` names plugins whose data is to stay.
        """
        user = checked_id(user_id)
        return await offload(lambda: erase.erase_user(self._registry, user, scrub=scrub, skip=skip))

    async def aerase_thread(
        self,
        thread_id: str | int,
        *,
        user_id: str | int | None = None,
        scrub: bool = True,
        skip: Collection[str] = (),
    ) -> ErasedThread:
        """Delete a conversation from every plugin and from the file's bytes.

        With `user_id`, only what is that user's. Returns how many records went from each plugin.
        `scrub` and `skip` are those of `erase_user`.
        """
        thread = checked_id(thread_id, "The thread id")
        user = None if user_id is None else checked_id(user_id)
        return await offload(
            lambda: erase.erase_thread(self._registry, thread, user, scrub=scrub, skip=skip)
        )

    async def areadmit_user(self, user_id: str | int) -> bool:
        """Accept an erased user's writes again. False if they were not refused."""
        user = checked_id(user_id)
        return await self.db.awrite(lambda tx: users.readmit(tx, user))

    async def asweep(self, dry_run: bool = False) -> dict[str, int]:
        """Apply retention, finish a pending scrub and shrink the file. Returns counts by plugin."""
        return await offload(lambda: sweep_all(self._registry, dry_run=dry_run))

    async def abackup(self, path: str | os.PathLike[str]) -> None:
        """Write a consistent copy to a new file, while the database stays in use."""
        self._registry.db.check()
        await offload(lambda: self._registry.db.engine.backup(Path(path)))

    async def aclose(self) -> None:
        """Stop sweeping, tear the plugins down and close the database. Safe to call twice."""
        self._sweeper.stop()
        await offload(self._registry.close)

    health = blocking(ahealth)
    doctor = blocking(adoctor)
    stats = blocking(astats)
    list_users = blocking(alist_users)
    find_users = blocking(afind_users)
    context = blocking(acontext)
    context_by_plugin = blocking(acontext_by_plugin)
    wrap_context = blocking(awrap_context)
    erase_thread = blocking(aerase_thread)
    export_user = blocking(aexport_user)
    import_user = blocking(aimport_user)
    erase_user = blocking(aerase_user)
    readmit_user = blocking(areadmit_user)
    sweep = blocking(asweep)
    backup = blocking(abackup)
    close = blocking(aclose)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"AgentMemory({self.db.location!r})"


class _OnRegistry(AgentMemory):
    """What `memory_setup` is given in a registry that a manager, a copy or a restore has built."""

    def __init__(self, registry: Registry) -> None:
        self._use(registry)


def new_registry(config: MemoryPluginConfig) -> Registry:
    """One with no plugins yet, for work that must not enable them."""
    return Registry(config, _OnRegistry)


def _start(registry: Registry, plugins: Iterable[type[MemoryPlugin]], *, lazy: bool) -> None:
    registry.discover()
    for plugin_class in _classes(() if plugins is None else plugins):
        registry.add(plugin_class)
    _check(registry)
    registry.open()
    named = registry.config.enabled_plugins
    for name in [plugin.name for plugin in registry.all()] if named is None else named:
        if lazy and registry.hooks.answers_only(name, _STORAGE_HOOKS):
            registry.on_demand.add(name)
        elif not registry.enable(name) and named:
            registry.service(name)  # Raises with the reason.
    registry.listeners.prepare_holders()


def _classes(plugins: object) -> list[type[MemoryPlugin]]:
    given: list[Any] = list(plugins) if isinstance(plugins, Iterable) else [None]
    if not all(isinstance(each, type) and issubclass(each, MemoryPlugin) for each in given):
        raise ConfigError(
            "plugins must be a list of subclasses of MemoryPlugin. "
            "To choose among the installed plugins by name, set enabled_plugins."
        )
    return given


def _count(value: object, name: str) -> int:
    if not isinstance(value, int) or isinstance(value, bool) or value < 0:
        raise InvalidInput(f"{name} must be a whole number, 0 or more.")
    return min(value, sys.maxsize)


def _check(registry: Registry) -> None:
    """Find every mistake in the settings before the database is created or changed."""
    config = registry.config
    for name in config.sections():
        if registry.get(name) is None:
            known = [*MemoryPluginConfig.model_fields, *(plugin.name for plugin in registry.all())]
            known += [
                f"{plugin.name}.{name}"
                for plugin in registry.all()
                if plugin.Settings and name in plugin.Settings.model_fields
            ]
            raise not_installed(name) if name in BUNDLED else unknown_setting(name, known)
    for name in config.enabled_plugins or ():
        if (plugin := registry.get(name)) is None or plugin.state is PluginState.ERROR:
            registry.service(name)  # Raises with the reason.
    for plugin in registry.all():
        if plugin.state is not PluginState.ERROR and registry.asked_for(plugin.name):
            registry.settings(plugin)


def registry_of(memory: AgentMemory) -> Registry:
    """For the core's own commands and checks."""
    return memory._registry  # noqa: SLF001
