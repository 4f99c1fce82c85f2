"""Request bodies.

FastAPI reads and parses a declared body, of any size, before it runs any dependency. So the routes
declare none, and call `read` once the caller is known.
"""

import codecs
from datetime import datetime
from typing import Annotated, Any, TypeVar

from fastapi import Request
from pydantic import BaseModel, ConfigDict, Field, ValidationError, WithJsonSchema
from starlette.requests import ClientDisconnect

from ..limits import MAX_CONTENT, MAX_LABEL, MAX_TAGS
from .errors import Refusal, invalid, unacceptable

MAX_BODY_BYTES = 2**20

Label = Annotated[str, Field(min_length=1, max_length=MAX_LABEL)]


def at_most(length: int, least: int = 0) -> WithJsonSchema:
    """A long limit, in words: tools that make requests from a schema stall on such a maxLength."""
    limit = f"At most {length:,} characters."
    return WithJsonSchema({"type": "string", "minLength": least, "description": limit})


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class MemoryBody(Body):
    """Something to remember."""

    content: Annotated[str, Field(max_length=MAX_CONTENT), at_most(MAX_CONTENT, least=1)]
    category: Label = "fact"
    importance: float = Field(0.5, ge=0, le=1)
    tags: list[Label] | None = Field(None, max_length=MAX_TAGS)
    metadata: dict[str, Any] | None = None
    key: Label | None = Field(None, description="Supersedes the memory that has this key.")
    at: datetime | None = Field(None, description="Since when it holds.")
    expires_at: datetime | None = None


class PreferenceBody(Body):
    """One preference. A key that is not built in goes to `custom_settings`."""

    key: Label = Field(examples=["language"])
    value: Any = Field(description="`null` goes back to the default.", examples=["en"])


B = TypeVar("B", bound=Body)


def described(model: type[Body]) -> dict[str, Any]:
    """What FastAPI would have written in OpenAPI, had the body been declared."""
    content = {"application/json": {"schema": model.model_json_schema()}}
    return {"requestBody": {"required": True, "content": content}}


async def read(request: Request, model: type[B]) -> B:
    raw = await _bounded(request)
    # Any page can make a browser post the other types, with its cookies and no CORS preflight.
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type != "application/json":
        raise unacceptable("Send the body with Content-Type: application/json.", "body")
    try:
        return model.model_validate_json(raw.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        raise invalid(error.errors(include_url=False, include_input=False), "body") from None


async def _bounded(request: Request) -> bytearray:
    too_large = Refusal(413, f"The body is over the limit of {MAX_BODY_BYTES:,} bytes")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and float(declared) > MAX_BODY_BYTES:
        raise too_large
    raw = bytearray()
    try:
        async for chunk in request.stream():
            if len(raw) + len(chunk) > MAX_BODY_BYTES:
                raise too_large
            raw += chunk
    except ClientDisconnect:
        raise unacceptable("The body was cut short.", "body") from None
    return raw
