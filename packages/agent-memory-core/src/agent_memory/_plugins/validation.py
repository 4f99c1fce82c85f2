"""What a class must be to count as a plugin."""

import inspect
from collections.abc import Container

import pluggy

from .._config import MemoryPluginConfig
from .._db.migrations import CORE
from .._errors import PluginFailed
from .base import MemoryPlugin

_TWINS = "backup close context erase_user export_user health import_user readmit_user sweep"
ATTRIBUTES = {"db", "from_config", "plugins", "service"}.union(
    *((name, f"a{name}") for name in _TWINS.split())
)
"""Those of `AgentMemory`, behind which a plugin's service could not be reached."""


def instantiate(
    plugin_class: object, hooks: pluggy.PluginManager, taken: Container[str]
) -> MemoryPlugin:
    """An instance that `hooks` can register, or `PluginFailed` with the reason why not."""
    if not (isinstance(plugin_class, type) and issubclass(plugin_class, MemoryPlugin)):
        raise PluginFailed(f"{plugin_class!r} is not a subclass of agent_memory.MemoryPlugin.")
    plugin = plugin_class()
    check_name(plugin.name, taken)
    if isinstance(plugin.tables, str):
        raise PluginFailed(f"Its tables must be a tuple: write ({plugin.tables!r},).")
    marked = {
        options.get("specname") or attribute: getattr(plugin, attribute)
        for attribute in dir(plugin)
        if (options := hooks.parse_hookimpl_opts(plugin, attribute)) is not None
    }
    if not marked:
        raise PluginFailed("It has no hooks. Mark its hook methods with @agent_memory.hookimpl.")
    for name, method in marked.items():
        _check_hook(name, method, hooks)
    return plugin


def check_name(name: object, taken: Container[str]) -> None:
    if not (isinstance(name, str) and name.isidentifier()) or name.startswith("_"):
        raise PluginFailed(f"Its name must be an identifier such as 'notes', not {name!r}.")
    if name in (CORE, *ATTRIBUTES, *MemoryPluginConfig.model_fields) or name in taken:
        raise PluginFailed(f"The name {name!r} is already taken. Give the plugin another.")


def _check_hook(name: str, method: object, hooks: pluggy.PluginManager) -> None:
    spec = getattr(getattr(hooks.hook, name, None), "spec", None)
    if spec is None:
        known = ", ".join(sorted(vars(hooks.hook)))
        raise PluginFailed(f"Unknown hook {name}. The hooks are {known}.")
    if inspect.iscoroutinefunction(method) or inspect.isasyncgenfunction(method):
        raise PluginFailed(f"The hook {name} is async def. Hooks are plain functions.")
    assert callable(method)
    for argument in inspect.signature(method).parameters.values():
        required = argument.default is argument.empty and argument.kind is not argument.VAR_KEYWORD
        if required and argument.name not in spec.argnames:
            raise PluginFailed(
                f"The hook {name} has no argument {argument.name!r}. "
                f"It offers: {', '.join(spec.argnames) or 'none'}."
            )
