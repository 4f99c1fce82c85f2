"""The limits that all plugins share, and the checks that hold input to them."""

import json
import math
import re
from uuid import UUID

from ._errors import InvalidInput, LimitExceeded

__all__ = [
    "MAX_DEPTH",
    "MAX_ID_BYTES",
    "MAX_QUERY_LENGTH",
    "checked_id",
    "checked_text",
    "json_text",
]

MAX_ID_BYTES = 1024
"""The longest id, in UTF-8. Two of them fit in one entry of a PostgreSQL index."""

MAX_QUERY_LENGTH = 32_000
"""The longest query, in characters."""

MAX_DEPTH = 100
"""How deeply lists and objects may nest in a JSON value."""

_SURROGATE = re.compile("[\ud800-\udfff]")
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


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
            text = _encode(value)
            if len(text.encode()) <= max_bytes:
                return text
    except RecursionError:
        raise LimitExceeded(
            f"{what} nests deeper than the limit of {MAX_DEPTH} levels, or contains itself."
        ) from None
    except UnicodeEncodeError:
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
        size += _least_size(item, depth - 1, room - size)
        if size > room:
            break
    return size
