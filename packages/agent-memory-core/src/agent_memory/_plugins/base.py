"""The base class of every plugin."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Any

from pydantic import BaseModel

from .._twins import offload


class PluginState(StrEnum):
    """Where a plugin stands. Each member has a lower-case alias, as in its value."""

    DISABLED = disabled = "disabled"
    INIT = init = "init"
    ENABLED = enabled = "enabled"
    ERROR = error = "error"


class MemoryPlugin:
    """One kind of memory. Subclass it, add hooks, and name it in `agent_memory.plugins`."""

    name: str = ""
    """An identifier: the attribute of `AgentMemory`, and the section of the settings."""

    version: str = "0"
    description: str = ""

    tables: Sequence[str] = ()
    """The tables that the plugin owns, parents first."""

    Settings: type[BaseModel] | None = None
    """The model of its settings. A field `sweep_interval` sets the seconds between its sweeps."""

    sweep_batch: int | None = None
    """If set, `memory_sweep` runs again, in a new transaction, while it returns this many."""

    state: PluginState = PluginState.DISABLED

    error: str | None = None
    """Why the state is `error`."""

    settings: Any = None
    """The validated `Settings`, once the plugin is set up."""

    service: Any = None
    """What `memory_setup` returned."""

    _health: Callable[[], dict[str, Any]]

    async def health_check(self) -> dict[str, Any]:
        """This plugin's entry in `AgentMemory.health()`."""
        return await offload(self._health)


def bind(plugin: MemoryPlugin, health: Callable[[], dict[str, Any]]) -> None:
    """Tell a plugin that has been registered how its health is found."""
    plugin._health = health  # noqa: SLF001
