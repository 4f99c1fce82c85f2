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

from agent_memory import AgentMemoryError

from . import errors

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

_ENCODED_SLASH = re.compile(b"%2f", re.IGNORECASE)
_STAND_IN = "\udc2f"
"""A slash inside an id, while the path is matched. No decoded URL holds a lone surrogate."""


class MemoryRoute(APIRoute):
    """Takes ids that hold a slash, answers its own errors, and keeps answers out of caches."""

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

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def answer(request: Request) -> Response:
            try:
                response = await handle(request)
            except (AgentMemoryError, RequestValidationError) as error:
                response = errors.answer(error)
            response.headers["Cache-Control"] = "no-store"
            return response

        return answer
