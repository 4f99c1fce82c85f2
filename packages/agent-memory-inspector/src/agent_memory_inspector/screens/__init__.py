"""The screens. Each module has `ROUTES`, and is imported only if its plugin is there."""

from collections.abc import Awaitable, Callable
from importlib import import_module

from starlette.responses import Response

from ..visit import Visit

Handler = Callable[[Visit], Awaitable[Response]]

_NEEDS = {
    "users": None,
    "preview": None,
    "erasure": None,
    "health": None,
    "memories": "user_memory",
    "profile": "user_memory",
    "conversations": "user_memory",
    "turns": "user_memory",
    "proposals": "user_memory",
    "threads": "checkpointer",
    "store": "store",
}


def find(visit: Visit, method: str) -> Handler | None:
    for name, plugin in _NEEDS.items():
        if plugin is None or visit.has(plugin):
            routes: dict[str, Handler] = import_module(f"{__name__}.{name}").ROUTES
            if handler := routes.get(f"{method} {visit.path}"):
                return handler
    return None
