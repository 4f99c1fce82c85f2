"""The routes as an application of their own, behind the project's keys."""

from importlib.metadata import version
from typing import Annotated

from fastapi import Depends, FastAPI
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from .._memory import AgentMemory
from .errors import Refusal
from .keys import ApiKey, ApiKeys
from .router import create_router

_bearer = HTTPBearer(auto_error=False, description="A key from `agent-memory keys create`.")


def create_app(memory: AgentMemory) -> FastAPI:
    """An ASGI app that admits the holders of `ApiKeys`. It leaves closing `memory` to you."""
    keys = ApiKeys(memory)

    async def presented(
        sent: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
    ) -> ApiKey:
        if sent is None or (key := await keys.averify(sent.credentials)) is None:
            raise Refusal(401, "Send a valid key, as the header Authorization: Bearer KEY")
        return key

    async def current_user(key: Annotated[ApiKey, Depends(presented)]) -> str:
        return key.user_id

    async def is_admin(key: Annotated[ApiKey, Depends(presented)]) -> bool:
        return key.admin

    app = FastAPI(
        title="Agent memory",
        version=version("agent-memory-host").partition("+")[0],
        description="What an agent knows about each user. A key opens its own user's paths.",
        # A redirect would turn DELETE /users/alice/ with a missing tail into an erasure.
        redirect_slashes=False,
    )
    app.include_router(create_router(memory, current_user, is_admin))
    return app
