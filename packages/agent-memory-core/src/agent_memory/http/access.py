"""Who is calling, and what they may reach."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Request, Response

from ..limits import checked_id
from .errors import Refusal
from .route_class import Handler, MemoryRoute


@dataclass(frozen=True)
class SignedIn:
    """Who sent a request."""

    user_id: str
    admin: bool


async def _never() -> bool:
    return False


class Access:
    """The checks, as FastAPI dependencies on top of an application's own two."""

    def __init__(
        self, current_user: Callable[..., Any], is_admin: Callable[..., Any] | None
    ) -> None:
        async def known(signed_in: Annotated[Any, Depends(current_user)]) -> str:
            if signed_in is None or signed_in == "":
                raise Refusal(401, "Not authenticated")
            return checked_id(signed_in, "The result of current_user")

        async def caller(
            asking: Annotated[str, Depends(known)],
            verdict: Annotated[Any, Depends(is_admin or _never)],
        ) -> SignedIn:
            return SignedIn(asking, verdict is True)

        async def owner(
            user_id: Annotated[str, Path(description="Percent-encoded, a slash as `%2F`.")],
            asking: Annotated[SignedIn, Depends(caller)],
        ) -> None:
            if user_id != asking.user_id and not asking.admin:
                raise Refusal(403, "Access denied to other user's memory")
            checked_id(user_id)

        async def admin(asking: Annotated[SignedIn, Depends(caller)]) -> None:
            if not asking.admin:
                raise Refusal(403, "Only an admin may do this")

        self.caller, self.owner, self.admin = Depends(caller), Depends(owner), Depends(admin)

    def add_route(
        self,
        router: APIRouter,
        path: str,
        respond: Callable[[Request, SignedIn | None], Awaitable[Response]],
        *,
        public: bool,
        **options: Any,
    ) -> None:
        """A route for all who are signed in. If `public`, a stranger gets in too, as `None`."""

        async def endpoint(request: Request, caller: SignedIn = self.caller) -> Response:
            request.state.admitted = True
            return await respond(request, caller)

        class PublicRoute(MemoryRoute):
            def checked_handler(self) -> Handler:
                handle = super().checked_handler()

                async def answer(request: Request) -> Response:
                    try:
                        return await handle(request)
                    except Exception:
                        # An app's dependencies turn a stranger away with whatever they like.
                        if hasattr(request.state, "admitted"):
                            raise
                    return await respond(request, None)

                return answer

        route_class = PublicRoute if public else MemoryRoute
        router.add_api_route(path, endpoint, route_class_override=route_class, **options)
