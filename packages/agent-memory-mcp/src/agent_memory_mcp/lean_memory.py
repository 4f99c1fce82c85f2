"""A memory that starts without LangChain, since a client waits for that start."""

from collections.abc import Collection
from typing import Any, TypeVar

from agent_memory import AgentMemory, MemoryPluginConfig

T = TypeVar("T")

FOR_GRAPHS = frozenset({"checkpointer", "store"})
"""The plugins that have no tool or context, and whose setup imports LangChain."""


class LeanMemory(AgentMemory):
    """Enables what the settings ask for, but the plugins for graphs only when a tool uses one."""

    def __init__(self, config: MemoryPluginConfig) -> None:
        named = config.enabled_plugins
        self._waiting = set(FOR_GRAPHS if named is None else FOR_GRAPHS.intersection(named))
        at_once = [name for name in named or () if name not in FOR_GRAPHS]
        super().__init__(config.db_path, enabled_plugins=at_once)
        if named is None:  # Not by name, which would let one broken plugin stop the server.
            for plugin in self.plugins.list_plugins():
                if plugin["name"] not in FOR_GRAPHS:
                    self.plugins.enable(plugin["name"])

    def __getattr__(self, name: str) -> Any:
        if name in FOR_GRAPHS:
            self._wake([name])
        return super().__getattr__(name)  # type: ignore[misc]  # Hidden from type checkers.

    def service(self, kind: type[T]) -> T:
        self._wake([name for name in FOR_GRAPHS if f"agent_memory_{name}." in kind.__module__])
        return super().service(kind)

    def _wake(self, names: Collection[str]) -> None:
        for name in self._waiting.intersection(names):
            self.plugins.enable(name)
            self._waiting.discard(name)
