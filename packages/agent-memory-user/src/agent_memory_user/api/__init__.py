"""The HTTP API. `create_app` and `create_router` need the `api` extra."""

from typing import TYPE_CHECKING, Any

from agent_memory import lazy_exports

from . import extra
from .keys import ApiKey, ApiKeys

if TYPE_CHECKING:
    from .app import create_app
    from .router import create_router

__all__ = ["ApiKey", "ApiKeys", "create_app", "create_router"]

_load = lazy_exports(__name__, {"create_app": ".app", "create_router": ".router"})


def __getattr__(name: str) -> Any:
    if name in __all__:
        extra.require("fastapi")
    return _load(name)
