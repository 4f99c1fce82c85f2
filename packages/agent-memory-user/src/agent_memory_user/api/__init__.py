"""User memory's routes. The names here are those of `agent_memory.http`, which serves them."""

from typing import TYPE_CHECKING

from agent_memory import lazy_exports
from agent_memory.http import ApiKey, ApiKeys

__all__ = ["ApiKey", "ApiKeys", "create_app", "create_router"]

if TYPE_CHECKING:
    from agent_memory.http import create_app, create_router
else:
    __getattr__ = lazy_exports(__name__, dict.fromkeys(__all__, "agent_memory.http"))
