"""What a class must be to count as a plugin."""

from collections.abc import Container

from .._config import MemoryPluginConfig
from .._db.migrations import CORE
from .._errors import PluginFailed
from .base import MemoryPlugin

_METHODS = [
    "backup",
    "close",
    "context",
    "context_by_plugin",
    "doctor",
    "erase_thread",
    "erase_user",
    "export_user",
    "find_users",
    "health",
    "import_user",
    "list_users",
    "readmit_user",
    "stats",
    "sweep",
    "wrap_context",
]

RESERVED = {"db", "from_config", "plugins", "service", *_METHODS, *(f"a{m}" for m in _METHODS)}
"""Attributes of `AgentMemory`, behind which a plugin's service could not be reached."""


def instantiate(plugin_class: object, taken: Container[str]) -> MemoryPlugin:
    """An instance of the class, or `PluginFailed` with the reason why not."""
    if not (isinstance(plugin_class, type) and issubclass(plugin_class, MemoryPlugin)):
        raise PluginFailed(f"{plugin_class!r} is not a subclass of agent_memory.MemoryPlugin.")
    plugin = plugin_class()
    check_name(plugin.name, taken)
    if isinstance(plugin.tables, str):
        raise PluginFailed(f"Its tables must be a tuple: write ({plugin.tables!r},).")
    return plugin


def check_name(name: object, taken: Container[str]) -> None:
    if not (isinstance(name, str) and name.isidentifier()) or name.startswith("_"):
        raise PluginFailed(f"Its name must be an identifier such as 'notes', not {name!r}.")
    if name in (CORE, *RESERVED, *MemoryPluginConfig.model_fields) or name in taken:
        raise PluginFailed(f"The name {name!r} is already taken. Give the plugin another.")
