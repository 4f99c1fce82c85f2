"""What a factory named in `langgraph.json` returns."""

from collections.abc import Callable, Generator
from typing import Any, Generic, TypeVar

from ._config import MemoryPluginConfig
from ._memory import AgentMemory, registry_of
from ._twins import offload

T = TypeVar("T")

_LISTENING = ("memory_event", "memory_thread_deleted")


class ServiceFactory(Generic[T]):
    """Opens one plugin, with the settings of `AgentMemory()`, and gives `pick(memory)`.

    The plugins that listen for events or deleted threads are opened with it.
    Entered with `async with`, it closes the memory on the way out. Awaited, it stays open.
    """

    def __init__(self, plugin: str, pick: Callable[[AgentMemory], T]) -> None:
        self._plugin = plugin
        self._pick = pick
        self._opened: list[AgentMemory] = []

    def _open(self) -> T:
        allowed = MemoryPluginConfig().enabled_plugins
        self._opened.append(memory := AgentMemory(enabled_plugins=[self._plugin]))
        registry = registry_of(memory)
        for plugin in registry.all():
            listens = any(registry.has(plugin, hook) for hook in _LISTENING)
            if listens and (allowed is None or plugin.name in allowed):
                registry.enable(plugin.name)
        return self._pick(memory)

    async def __aenter__(self) -> T:
        return await offload(self._open)

    async def __aexit__(self, *exc_info: object) -> None:
        await self._opened.pop().aclose()

    def __await__(self) -> Generator[Any, None, T]:
        return self.__aenter__().__await__()
