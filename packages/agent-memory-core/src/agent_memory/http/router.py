"""All routes in one router: the core's, and those of each plugin."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import APIRouter, Depends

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
    add_health(router, memory, access, served)
    router.include_router(_gathered(access, partial(users.add_routes, memory)))
    for plugin in registry.enabled("memory_routes"):
        try:
            theirs = _gathered(
                access, partial(registry.call, plugin, "memory_routes", memory=memory)
            )
        except Exception as error:
            log.warning("routes_left_out", plugin=plugin.name, error=reason(error))
        else:
            router.include_router(theirs, dependencies=[_while_enabled(plugin)])
            served.append(plugin)
    return router


def _gathered(access: Access, add_routes: Callable[..., object]) -> APIRouter:
    router = APIRouter()
    add_routes(routes=(routes := Routes(access, router)))
    router.include_router(routes.user)
    router.include_router(routes.admin)
    return router


def _while_enabled(plugin: MemoryPlugin) -> Any:
    async def enabled() -> None:
        if plugin.state is not PluginState.ENABLED:
            raise PluginDisabled(f"The plugin {plugin.name!r} is disabled.")

    return Depends(enabled)
