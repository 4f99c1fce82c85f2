"""What the hook `memory_routes` is given."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from . import requests
from .access import Access, SignedIn
from .responses import refusals
from .route_class import MemoryRoute

_METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]
_ASGI_KEYS = (
    *("type", "asgi", "http_version", "method", "scheme", "raw_path", "query_string"),
    *("headers", "client", "server", "extensions"),
)
"""What a server would have passed. The rest is the outer app's, and would mislead `url_for`."""


class Routes:
    """Where one plugin adds its routes. Each is behind the checks of the server that it is on.

    ```python
    @hookimpl
    def memory_routes(self, routes):
        @routes.user.get("/notes")
        async def list_notes(user_id: str) -> list[str]:
            return await self.service.alist(user_id)
    ```
    """

    def __init__(self, access: Access, router: APIRouter) -> None:
        self._access, self._router = access, router
        checked: dict[str, Any] = {
            "route_class": MemoryRoute,
            "responses": refusals(401, 403, 422, 503),
        }
        self.user = APIRouter(prefix="/users/{user_id}", dependencies=[access.owner], **checked)
        """A FastAPI router under `/users/{user_id}`, for that user and for admins."""
        self.admin = APIRouter(dependencies=[access.admin], **checked)
        """A FastAPI router at the root, for admins alone."""
        self.caller: Any = access.caller
        """A dependency that tells who is asking: `caller: SignedIn = routes.caller`."""

    def mount(
        self,
        path: str,
        app: ASGIApp,
        *,
        public: bool = False,
        max_body_bytes: int = requests.MAX_BODY_BYTES,
        lifespan: Callable[[], AbstractAsyncContextManager[object]] | None = None,
    ) -> None:
        """Serve an ASGI app at `path` and below, to all who are signed in.

        The app finds a `SignedIn` in `request.state.caller`, and decides what they may see.

        Args:
            path: Such as `/notes`.
            app: Its `root_path` ends in `path`.
            public: Let strangers in too, with `None` for the caller. For an app with its own
                sign-in.
            max_body_bytes: A larger body gets 413, and never reaches the app.
            lifespan: Entered when the server starts, and left when it stops.
        """

        async def respond(request: Request, caller: SignedIn | None) -> Response:
            receive = await requests.replayed(request, max_body_bytes)
            return _Forwarded(app, _inner_scope(request, caller), receive)

        @asynccontextmanager
        async def living(_: object) -> AsyncIterator[None]:
            assert lifespan is not None
            async with lifespan():
                yield

        router = APIRouter(lifespan=living if lifespan else None)
        for pattern in (path, path + "/{mounted:path}"):
            self._access.add_route(
                router, pattern, respond, public=public, methods=_METHODS, include_in_schema=False
            )
        self._router.include_router(router)


def _inner_scope(request: Request, caller: SignedIn | None) -> Scope:
    outer, tail = request.scope, request.path_params.get("mounted")
    root = outer["path"] if tail is None else outer["path"].removesuffix(f"/{tail}")
    if not root.startswith(proxied := outer.get("root_path", "")):
        root = proxied + root
    return {
        **{key: outer[key] for key in _ASGI_KEYS if key in outer},
        "root_path": root,
        "path": f"{root}/{tail or ''}",
        "state": {**outer.get("state", {}), "caller": caller},
    }


class _Forwarded(Response):
    """An answer that another app gives. Our headers are added where it has set none."""

    def __init__(self, app: ASGIApp, scope: Scope, receive: Receive) -> None:
        super().__init__()
        self.raw_headers = []
        self._app, self._scope, self._receive = app, scope, receive

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                theirs = list(message.get("headers", ()))
                taken = {name.lower() for name, _ in theirs}
                ours = [header for header in self.raw_headers if header[0] not in taken]
                message = {**message, "headers": theirs + ours}
            await send(message)

        await self._app(self._scope, self._receive, send_with_headers)
