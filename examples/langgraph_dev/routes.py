"""The memory's HTTP API beside the server's own routes, which do not authenticate it."""

from typing import Annotated

from auth import key_in
from database import memory
from fastapi import Depends, FastAPI, Header

from agent_memory.http import ApiKey, create_router


async def presented(authorization: Annotated[str | None, Header()] = None):
    return await key_in(authorization)


async def current_user(key: Annotated[ApiKey | None, Depends(presented)]):
    return key.user_id if key else None


async def is_admin(key: Annotated[ApiKey | None, Depends(presented)]):
    return key is not None and key.admin


# With no reference page of its own, the app's routes appear on the server's /docs.
app = FastAPI(openapi_url=None)
app.include_router(create_router(memory, current_user, is_admin))
