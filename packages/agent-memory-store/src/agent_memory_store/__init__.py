"""A LangGraph store that searches, expires and serves as a cache."""

from typing import TYPE_CHECKING

from agent_memory import lazy_exports

from .namespaces import user_namespace
from .plugin import StorePlugin

# The LangGraph server looks a factory up in the module's `__dict__`, so it cannot be lazy.
from .server import get_store

if TYPE_CHECKING:
    from .store import Store
else:
    __getattr__ = lazy_exports(__name__, {"Store": ".store"})

__all__ = ["Store", "StorePlugin", "get_store", "user_namespace"]
