"""Streamable HTTP, with no sessions. The host has checked the caller's key by now."""

from collections.abc import Collection
from typing import Any
from urllib.parse import urlsplit

from mcp.server.context import ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from agent_memory import AgentMemory, InvalidInput
from agent_memory.tools import Caller

from .inputs import caller_for
from .server import create_server

MAX_BODY_BYTES = 4 * 2**20
"""Far above the limit of any argument, so that the tool itself can name one that is too long."""

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def create_app(memory: AgentMemory, allowed_hosts: Collection[str]) -> ASGIApp:
    server = create_server(memory, _caller_in)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if refusal := _refusal(Request(scope), allowed_hosts):
            status, detail = refusal
            await JSONResponse({"detail": detail}, status)(scope, receive, send)
            return
        # One for each request: it holds no state, and so needs no lifespan of the outer app.
        manager = StreamableHTTPSessionManager(
            server, stateless=True, json_response=True, max_request_body_size=MAX_BODY_BYTES
        )
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    return app


def _caller_in(context: ServerRequestContext[Any, Any]) -> Caller:
    assert isinstance(context.request, Request)
    return _caller_of(context.request)


def _caller_of(request: Request) -> Caller:
    return caller_for(request.state.caller.user_id, request.query_params.get("agent"))


def _refusal(request: Request, allowed_hosts: Collection[str]) -> tuple[int, str] | None:
    if request.scope["path"] != request.scope["root_path"] + "/":
        return 404, "Not Found"
    known, advice = {*_LOOPBACK, *allowed_hosts}, "Add its name to the setting mcp.allowed_hosts"
    if allowed_hosts and _name_in("//" + request.headers.get("host", "")) not in known:
        return 421, f"This host is not served. {advice}"
    # A page on another site can point its own name at this server, but cannot hide its origin.
    if "origin" in request.headers and _name_in(request.headers["origin"]) not in known:
        return 403, f"Pages of this origin are not served. {advice}"
    try:
        _caller_of(request)
    except InvalidInput as error:
        return 422, str(error)
    return None


def _name_in(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None
