"""`GET /health`: open to all, with counts for an admin."""

from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from .._errors import AgentMemoryError
from .._logging import get_logger
from .._memory import AgentMemory
from .._plugins.base import MemoryPlugin, PluginState
from .access import Access, SignedIn
from .responses import Health

log = get_logger("agent_memory.http")


def add_health(
    router: APIRouter, memory: AgentMemory, access: Access, served: Sequence[MemoryPlugin]
) -> None:
    """`served` are the plugins that have routes here."""

    async def report(_: Request, caller: SignedIn | None) -> Response:
        body: dict[str, Any] = {"status": await _status(memory, served)}
        if caller and caller.admin:
            body["plugins"] = await _plugins(memory)
        return JSONResponse(body, 503 if body["status"] == "unhealthy" else 200)

    access.add_route(
        router,
        "/health",
        report,
        public=True,
        name="health",
        operation_id="health",
        description="Whether the routes can work. Needs no key; an admin also gets the counts.",
        response_model=Health,
        responses={503: {"model": Health, "description": "The routes cannot work."}},
        openapi_extra={"security": [{}]},
    )


async def _status(memory: AgentMemory, served: Sequence[MemoryPlugin]) -> str:
    """Reads one row and counts nothing, since anyone may ask, and often."""
    try:
        await memory.db.aread(
            lambda tx: tx.execute("SELECT 1 FROM memory_users LIMIT 1").fetchall()
        )
    except AgentMemoryError as error:
        log.error("unhealthy", error=str(error))
        return "unhealthy"
    if any(plugin.state is not PluginState.ENABLED for plugin in served):
        return "unhealthy"
    broken = any(plugin["state"] == PluginState.ERROR for plugin in memory.plugins.list_plugins())
    return "degraded" if broken else "healthy"


async def _plugins(memory: AgentMemory) -> dict[str, dict[str, Any]]:
    plugins = await memory.ahealth()
    for name, plugin in plugins.items():
        if error := plugin.pop("error", None):  # It may name a file or a server.
            log.error("unhealthy", plugin=name, error=error)
    return plugins
