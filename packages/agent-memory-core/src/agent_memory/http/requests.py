"""Parameters and bodies.

FastAPI reads and parses a declared body, of any size, before it runs any dependency. So a body is
turned into a dependency, which runs once the caller is known.
"""

import codecs
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial, update_wrapper
from typing import Annotated, Any

from fastapi import Depends, Query, Request
from pydantic import BaseModel, ValidationError, WithJsonSchema
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from ..limits import MAX_QUERY_LENGTH
from .errors import Refusal, invalid, unacceptable

MAX_BODY_BYTES = 2**20
MAX_PAGE = 1000
MAX_OFFSET = 10**9


def long_text(most: int, least: int = 0) -> WithJsonSchema:
    """A long limit, in words: tools that make requests from a schema stall on such a maxLength."""
    limit = f"At most {most:,} characters."
    return WithJsonSchema({"type": "string", "minLength": least, "description": limit})


Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
Offset = Annotated[int, Query(ge=0, le=MAX_OFFSET)]
QueryText = Annotated[str, Query(max_length=MAX_QUERY_LENGTH), long_text(MAX_QUERY_LENGTH)]


@dataclass(frozen=True)
class DeclaredBody:
    endpoint: Callable[..., Any]
    """The endpoint, with its body as a dependency."""
    openapi: dict[str, Any]
    """What FastAPI would have written of the body."""


def declared_body(endpoint: Callable[..., Any]) -> DeclaredBody | None:
    """For an endpoint that takes one pydantic model, which to FastAPI means a JSON body."""
    try:
        signature = inspect.signature(endpoint, eval_str=True)
    except NameError:  # A local name under postponed annotations. FastAPI has the last word.
        return None
    bodies = [each for each in signature.parameters.values() if _is_body(each)]
    if len(bodies) != 1:
        return None
    model = bodies[0].annotation

    async def body(request: Request) -> Any:
        return await _read(request, model)

    parameters = [
        each.replace(
            kind=each.KEYWORD_ONLY, default=Depends(body) if each in bodies else each.default
        )
        for each in signature.parameters.values()
    ]
    changed = update_wrapper(partial(endpoint), endpoint)
    changed.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    schema = model.model_json_schema()
    content = {"application/json": {"schema": _inlined(schema, schema.pop("$defs", {}))}}
    return DeclaredBody(changed, {"requestBody": {"required": True, "content": content}})


def _is_body(parameter: inspect.Parameter) -> bool:
    kind = parameter.annotation
    return parameter.default is parameter.empty and BaseModel in getattr(kind, "__mro__", ())


def _inlined(schema: Any, definitions: Mapping[str, Any]) -> Any:
    """With no `$ref`, which would point outside the reference. A model inside itself is `{}`."""
    if isinstance(schema, list):
        return [_inlined(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if isinstance(reference := schema.get("$ref"), str):
        others = dict(definitions)
        return _inlined(others.pop(reference.rpartition("/")[2], {}), others)
    return {name: _inlined(value, definitions) for name, value in schema.items()}


async def _read(request: Request, model: type[BaseModel]) -> BaseModel:
    raw = await _bounded(request, MAX_BODY_BYTES)
    # Any page can make a browser post the other types, with its cookies and no CORS preflight.
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type != "application/json":
        raise unacceptable("Send the body with Content-Type: application/json.", "body")
    try:
        return model.model_validate_json(raw.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        raise invalid(error.errors(include_url=False, include_input=False), "body") from None


async def replayed(request: Request, most: int = MAX_BODY_BYTES) -> Receive:
    """Read the body, within its limit, for code that will ask for it again."""
    body = bytes(await _bounded(request, most))
    waiting: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def receive() -> Message:
        return waiting.pop() if waiting else await request.receive()

    return receive


async def _bounded(request: Request, most: int) -> bytearray:
    too_large = Refusal(413, f"The body is over the limit of {most:,} bytes")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and float(declared) > most:
        raise too_large
    raw = bytearray()
    try:
        async for chunk in request.stream():
            if len(raw) + len(chunk) > most:
                raise too_large
            raw += chunk
    except ClientDisconnect:
        raise unacceptable("The body was cut short.", "body") from None
    return raw
