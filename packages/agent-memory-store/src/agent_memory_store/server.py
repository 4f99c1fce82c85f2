"""The store's factory for `langgraph.json`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agent_memory import AgentMemory, ServiceFactory

if TYPE_CHECKING:
    from .store import Store


def get_store() -> ServiceFactory[Store]:
    """The store with the settings of `AgentMemory()`. Await it, or enter it with `async with`."""
    return ServiceFactory("store", _served)


def _served(memory: AgentMemory) -> Store:
    from .store import ServedStore, tables_of

    return ServedStore(tables_of(memory))
