"""`GET /health`: open to all, with counts for an admin."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse

from agent_memory import AgentMemory, AgentMemoryError, PluginState, get_logger

from .responses import Health
from .route import Handler, MemoryRoute

log = get_logger("agent_memory_user")


def add_health(router: APIRouter, memory: AgentMemory, admin: Callable[..., Any]) -> None:
    async def report(counts: bool) -> Response:
        body: dict[str, Any] = {"status": await _status(memory)}
        if counts:
            body["plugins"] = await _plugins(memory)
        code = 503 if body["status"] == "unhealthy" else 200
        return JSONResponse(body, code, {"Cache-Control": "no-store"})

    async def health(is_admin: Annotated[bool, Depends(admin)]) -> Response:
        """Whether the routes can work. Needs no key; an admin also gets each plugin's counts."""
        return await report(is_admin)

    class OpenRoute(MemoryRoute):
        def get_route_handler(self) -> Handler:
            handle = super(MemoryRoute, self).get_route_handler()

            async def answer(request: Request) -> Response:
                try:
                    return await handle(request)
                except Exception:
                    # An app's dependencies turn a stranger away with whatever they like to raise.
                    return await report(counts=False)

            return answer

    router.add_api_route(
        "/health",
        health,
        route_class_override=OpenRoute,
        response_model=Health,
        responses={503: {"model": Health, "description": "The routes cannot work."}},
        openapi_extra={"security": [{}]},
    )


async def _status(memory: AgentMemory) -> str:
    """Reads one row and counts nothing, since anyone may ask, and often."""
    try:
        await memory.user_memory.db.aread(
            lambda tx: tx.execute("SELECT 1 FROM user_profiles LIMIT 1").fetchall()
        )
    except AgentMemoryError as error:
        log.error("unhealthy", error=str(error))
        return "unhealthy"
    broken = any(plugin["state"] == PluginState.ERROR for plugin in memory.plugins.list_plugins())
    return "degraded" if broken else "healthy"


async def _plugins(memory: AgentMemory) -> dict[str, dict[str, Any]]:
    plugins = await memory.ahealth()
    for name, plugin in plugins.items():
        if error := plugin.pop("error", None):  # It may name a file or a server.
            log.error("unhealthy", plugin=name, error=error)
    return plugins
