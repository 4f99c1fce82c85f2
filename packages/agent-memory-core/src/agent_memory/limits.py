"""The limits that all plugins share, and the checks that hold input to them."""

import math
import re
from functools import cache
from typing import Any, TypeVar
from uuid import UUID

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_json

from ._errors import InvalidInput, LimitExceeded

__all__ = [
    "DEFAULT_BUDGET_TOKENS",
    "MAX_BUDGET_TOKENS",
    "MAX_DEPTH",
    "MAX_ID_BYTES",
    "MAX_QUERY_LENGTH",
    "checked",
    "checked_id",
    "checked_text",
    "json_text",
    "parsed",
]

M = TypeVar("M", bound=BaseModel)

DEFAULT_BUDGET_TOKENS = 2000
"""How much of a prompt memory may take, unless the caller says otherwise."""

MAX_BUDGET_TOKENS = 100_000
"""The largest budget that a client of a server may ask for."""

MAX_ID_BYTES = 1024
"""The longest id, in UTF-8. Two of them fit in one entry of a PostgreSQL index."""

MAX_QUERY_LENGTH = 32_000
"""The longest query, in characters."""

MAX_DEPTH = 100
"""How deeply lists and objects may nest in a JSON value."""

_SURROGATE = re.compile("[\ud800-\udfff]")
_UNREADABLE = 10**4300


def checked_text(value: object, what: str, max_length: int) -> str:
    """`value`, if it is text of at most `max_length` characters. `what` names it in errors."""
    if not isinstance(value, str):
        raise InvalidInput(f"{what} must be text, not {type(value).__name__}.")
    if len(value) > max_length:
        raise LimitExceeded(
            f"{what} has {len(value):,} characters; the limit is {max_length:,}. Shorten it."
        )
    if not value.isascii() and _SURROGATE.search(value):
        raise InvalidInput(f"{what} holds half of a surrogate pair, which is not valid Unicode.")
    return value


def checked_id(value: object, what: str = "The user id") -> str:
    """An id as text: a non-empty string as it is, an integer's digits, a UUID's usual form."""
    if type(value) is str and 0 < len(value) <= MAX_ID_BYTES and value.isascii():
        return value
    if isinstance(value, int) and abs(value) >= _UNREADABLE:
        raise LimitExceeded(f"{what} is over the limit of {MAX_ID_BYTES:,} bytes. Shorten it.")
    if isinstance(value, (int, UUID)) and not isinstance(value, bool):
        value = str(value)
    text = checked_text(value, what, MAX_ID_BYTES)
    if not text:
        raise InvalidInput(f"{what} must not be empty.")
    if len(text.encode()) > MAX_ID_BYTES:
        raise LimitExceeded(f"{what} is over the limit of {MAX_ID_BYTES:,} bytes. Shorten it.")
    return text


def json_text(value: object, what: str, max_bytes: int) -> str:
    """`value` as compact JSON that reads back equal (a tuple as a list), within the limits."""
    try:
        if _least_size(value, MAX_DEPTH, max_bytes) <= max_bytes:
            data = to_json(value)
            if len(data) <= max_bytes:
                return data.decode()
    except RecursionError:
        raise LimitExceeded(
            f"{what} nests deeper than the limit of {MAX_DEPTH} levels, or contains itself."
        ) from None
    except PydanticSerializationError:  # `_least_size` has ruled out every other cause.
        raise InvalidInput(f"{what} is not JSON: it holds half of a surrogate pair.") from None
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"{what} is not JSON: {error}. Convert it first.") from None
    raise LimitExceeded(f"{what} is over the limit of {max_bytes:,} bytes as JSON. Split it up.")


def _least_size(value: object, depth: int, room: int) -> int:
    """A lower bound on the size as JSON, which stops counting past `room`.

    A small value that holds one list many times can be huge once written out, so it has to be
    measured before it is encoded.
    """
    if isinstance(value, str):
        return len(value) + 2
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"it holds {value}")
    if isinstance(value, int) and abs(value) >= _UNREADABLE:
        raise ValueError("it holds a number of over 4,300 digits")
    if value is None or isinstance(value, (int, float)):
        return 1
    if depth == 0:
        raise RecursionError
    size = 2
    if isinstance(value, dict):
        for key in value:
            if not isinstance(key, str):
                raise TypeError(f"it has a key of type {type(key).__name__}")
            size += len(key)
        value = value.values()
    elif not isinstance(value, list | tuple):
        raise TypeError(f"it holds a {type(value).__name__}")
    for item in value:
        size += len(item) + 2 if type(item) is str else _least_size(item, depth - 1, room - size)
        if size > room:
            break
    return size


def parsed(model: type[M], data: object, where: str = "") -> M:
    """`data` as a model, or an error that names the field. `where` is the path to `data`."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise _refusal(error, where) from None


def checked(kind: Any, value: object, name: str) -> Any:
    """One value as a type that pydantic knows, or an error that names it."""
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as error:
        raise _refusal(error, name) from None


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _refusal(error: ValidationError, where: str) -> InvalidInput:
    """The first problem, without the value: it is the user's text, and errors get logged."""
    problem = error.errors(include_input=False)[0]
    steps = (f"[{step}]" if isinstance(step, int) else f".{step:.40}" for step in problem["loc"])
    path = (where + "".join(steps)).lstrip(".") or "input"
    cause = problem.get("ctx", {}).get("error")
    detail = str(cause) if isinstance(cause, ValueError) else f"{problem['msg']}."
    kind = LimitExceeded if isinstance(cause, LimitExceeded) else InvalidInput
    return kind(f"Invalid {path}: {detail}")
