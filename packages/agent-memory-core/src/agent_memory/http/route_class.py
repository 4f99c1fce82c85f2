"""What each route does for itself, so that it needs no middleware or handler from its app."""

import re
from collections.abc import Callable, Coroutine
from typing import Any
from urllib.parse import unquote

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from starlette.routing import Match
from starlette.types import Scope

from .._errors import AgentMemoryError
from . import errors, requests, responses

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

_ENCODED_SLASH = re.compile(b"%2f", re.IGNORECASE)
_STAND_IN = "\udc2f"
"""A slash inside an id, while the path is matched. No decoded URL holds a lone surrogate."""


class MemoryRoute(APIRoute):
    """Takes ids that hold a slash, bounds bodies, answers its own errors, and is never cached."""

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        if declared := requests.declared_body(endpoint):
            endpoint = declared.endpoint
            options["openapi_extra"] = declared.openapi | (options.get("openapi_extra") or {})
            options["responses"] = responses.refusals(413) | (options.get("responses") or {})
        if set(options.get("methods") or ()) - {"GET", "HEAD"}:  # A write for an erased user.
            options["responses"] = responses.refusals(410) | (options.get("responses") or {})
        super().__init__(path, endpoint, **options)

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        # Servers decode %2F before routing, which would confuse the user "a/memory/1" with a
        # memory of the user "a".
        _, *parts = _ENCODED_SLASH.split(scope.get("raw_path") or b"")
        if not parts:
            return super().matches(scope)
        tail = ["", *map(unquote, parts)]
        if (head := scope["path"].removesuffix("/".join(tail))) == scope["path"]:
            return Match.NONE, {}
        match, found = super().matches({**scope, "path": head + _STAND_IN.join(tail)})
        params = found.get("path_params", {})
        for name, value in params.items():
            if isinstance(value, str):
                params[name] = value.replace(_STAND_IN, "/")
        return match, found

    def checked_handler(self) -> Handler:
        """FastAPI's handler: the dependencies, then the endpoint."""
        return super().get_route_handler()

    def get_route_handler(self) -> Handler:
        handle = self.checked_handler()

        async def answer(request: Request) -> Response:
            try:
                if self.body_field is not None:  # A form or a file, which FastAPI reads itself.
                    request = Request(request.scope, await requests.replayed(request))
                response = await handle(request)
            except (AgentMemoryError, RequestValidationError) as error:
                response = errors.answer(error)
            response.headers["Cache-Control"] = "no-store"
            return response

        return answer
