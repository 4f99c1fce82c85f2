"""All routes in one router: the core's, and those of each plugin."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import APIRouter, Depends
from fastapi.routing import APIRoute

from .._errors import PluginDisabled, reason
from .._logging import get_logger
from .._memory import AgentMemory, registry_of
from .._plugins.base import MemoryPlugin, PluginState
from . import users
from .access import Access
from .health import add_health
from .routes import Routes

log = get_logger("agent_memory.http")


def create_router(
    memory: AgentMemory,
    current_user: Callable[..., Any],
    is_admin: Callable[..., Any] | None = None,
) -> APIRouter:
    """The routes of the enabled plugins, for an app that has its own authentication.

    Args:
        memory: What is served.
        current_user: A FastAPI dependency that returns the caller's id. For a stranger it raises,
            or returns `None`, which gives 401.
        is_admin: A dependency that returns `True` if the caller may reach every user's data.
    """
    access, registry = Access(current_user, is_admin), registry_of(memory)
    router = APIRouter(tags=["memory"])
    served: list[MemoryPlugin] = []
    operation_ids = {"health"}
    add_health(router, memory, access, served)
    router.include_router(
        _gathered(access, partial(users.add_routes, memory), "core", operation_ids)
    )
    for plugin in registry.enabled("memory_routes"):
        try:
            add_routes = partial(registry.call, plugin, "memory_routes", memory=memory)
            theirs = _gathered(access, add_routes, plugin.name, operation_ids)
        except Exception as error:
            log.warning("routes_left_out", plugin=plugin.name, error=reason(error))
        else:
            router.include_router(theirs, dependencies=[_while_enabled(plugin)])
            served.append(plugin)
    return router


def _gathered(
    access: Access, add_routes: Callable[..., object], owner: str, operation_ids: set[str]
) -> APIRouter:
    router = APIRouter()
    add_routes(routes=(routes := Routes(access, router)))
    for part in (routes.user, routes.admin):
        for route in part.routes:
            if isinstance(route, APIRoute):
                route.operation_id = route.operation_id or _unused_id(route, owner, operation_ids)
                operation_ids.add(route.operation_id)
        router.include_router(part)
    return router


def _unused_id(route: APIRoute, owner: str, taken: set[str]) -> str:
    """The function's name, which generated clients give to their method."""
    choices = (route.name, f"{owner}_{route.name}")
    return next((name for name in choices if name not in taken), route.unique_id)


def _while_enabled(plugin: MemoryPlugin) -> Any:
    async def enabled() -> None:
        if plugin.state is not PluginState.ENABLED:
            raise PluginDisabled(f"The plugin {plugin.name!r} is disabled.")

    return Depends(enabled)
