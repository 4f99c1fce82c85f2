"""The arguments of the store's operations, held to their types and limits."""

import functools
import json
from collections.abc import Mapping
from typing import Any

from langgraph.store.base import InvalidNamespaceError

from agent_memory import InvalidInput, LimitExceeded
from agent_memory.filters import Predicate, compile_filter
from agent_memory.limits import checked_text, json_text

from .limits import (
    MAX_FIELD_LENGTH,
    MAX_FILTER_BYTES,
    MAX_INDEX_FIELDS,
    MAX_KEY_BYTES,
    MAX_NAMESPACE_BYTES,
    MAX_PICKED_CHARACTERS,
    MAX_VALUE_BYTES,
)
from .namespaces import Namespace, path_of

_LARGEST_COUNT = 2**60


class InvalidNamespace(InvalidInput, InvalidNamespaceError):
    """LangGraph's error and ours at once."""


def checked_path(namespace: Any) -> str:
    """The stored form of a namespace or of a prefix."""
    if not isinstance(namespace, (tuple, list)):
        raise InvalidNamespace(
            f"A namespace must be a tuple of labels, such as ('notes',), not {namespace!r:.80}."
        )
    try:
        return _checked_labels(tuple(namespace[:MAX_NAMESPACE_BYTES]))
    except TypeError:
        raise InvalidNamespace("A namespace's labels must be text.") from None


@functools.lru_cache(maxsize=4096)
def _checked_labels(labels: Namespace) -> str:
    for label in labels:
        if not isinstance(label, str) or not label or "." in label or "\x00" in label:
            raise InvalidNamespace(
                f"The namespace label {label!r:.80} must be text that is not empty and has no "
                "period or NUL. user_namespace() encodes those."
            )
        checked_text(label, "A namespace label", MAX_NAMESPACE_BYTES)
    path = path_of(labels)
    if len(path.encode()) > MAX_NAMESPACE_BYTES:
        raise LimitExceeded(
            f"The namespace is over the limit of {MAX_NAMESPACE_BYTES:,} bytes. Shorten it."
        )
    return path


def writable_path(namespace: Any) -> str:
    path = checked_path(namespace)
    if not path or namespace[0] == "langgraph":
        raise InvalidNamespace('A namespace must have a first label, other than "langgraph".')
    return path


def checked_key(key: Any) -> str:
    if type(key) is str and len(key) <= MAX_KEY_BYTES and key.isascii():
        return key
    text = checked_text(key, "The key", MAX_KEY_BYTES)
    if len(text.encode()) > MAX_KEY_BYTES:
        raise LimitExceeded(f"The key is over the limit of {MAX_KEY_BYTES:,} bytes. Shorten it.")
    return text


def checked_value(key: str, value: Any, fields: list[str] | None) -> str:
    """The value as JSON. `fields` are those to be indexed."""
    what = f"The value of the key {key!r}"
    if not isinstance(value, (dict, Mapping)):  # The first is much quicker to check.
        raise InvalidInput(
            f"{what} must be a dict, not {type(value).__name__}. Wrap it, as in {{'value': …}}."
        )
    text = json_text(dict(value), what, MAX_VALUE_BYTES)
    if fields and len(text) * len(",".join(fields).split(",")) > MAX_PICKED_CHARACTERS:
        raise LimitExceeded(
            f"{what}, times the number of its index fields, is over the limit of "
            f"{MAX_PICKED_CHARACTERS:,} characters. Index fewer fields."
        )
    return text


def checked_fields(index: Any) -> list[str] | None:
    """The paths that an `index` argument names, or `None` for the whole value."""
    if index is None or index is False:
        return None if index is None else []
    if not isinstance(index, list | tuple):
        raise InvalidInput("index must be None, False or a list of fields, such as ['text'].")
    if len(index) > MAX_INDEX_FIELDS:
        raise LimitExceeded(f"index names more than the limit of {MAX_INDEX_FIELDS} fields.")
    fields = [checked_text(field, "A field of index", MAX_FIELD_LENGTH) for field in index]
    return None if "$" in fields else list(dict.fromkeys(fields))


def checked_filter(fields: Any) -> Predicate | None:
    if fields is None:
        return None
    if not isinstance(fields, Mapping):
        raise InvalidInput(f"The filter must be a dict, not {type(fields).__name__}.")
    return compile_filter(json.loads(json_text(dict(fields), "The filter", MAX_FILTER_BYTES)))


def checked_count(number: Any, what: str) -> int:
    if not isinstance(number, int) or number < 0:
        raise InvalidInput(f"{what} must be a whole number, zero or more, not {number!r:.40}.")
    return min(number, _LARGEST_COUNT)
