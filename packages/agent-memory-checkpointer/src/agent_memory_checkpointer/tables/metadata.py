"""Checkpoint metadata: JSON as the stock saver writes it, less the secrets."""

import functools
import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from agent_memory import InvalidInput, LimitExceeded
from agent_memory.limits import MAX_DEPTH

from ..errors import damaged, decoding

MAX_METADATA_BYTES = 4 * 2**20

USER_KEYS = ("user_id", "langgraph_auth_user_id")
"""The keys of `configurable` that name a user. LangGraph copies them into the metadata."""

_RETIRED = "__retired__"
RETIRED_PREFIX = b'{"__retired__":true'
"""Starts the metadata of a deleted checkpoint that a delta channel still needs."""

_SCALARS = frozenset({str, int, float, bool, type(None)})
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_SECRET = re.compile(
    r"token(?!s|iz|is)|secret(?!ar)|pass(?:word|wd|phrase)|(?<![a-z])(?:pwd|jwt|bearer)(?![a-z])"
    r"|(?:api|access|private|signing|encryption|auth|subscription)[\W_]?key"
    r"|authorization|credential|cookie|密码|密钥|令牌|口令"
)
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


@functools.lru_cache(1024)
def _marks_secret(name: str, is_number: bool) -> bool:
    words = _WORD_START.sub("_", name).lower()
    # `auth_tokens` is a secret, and `max_tokens` is not.
    return bool(_SECRET.search(words)) or ("tokens" in words and not is_number)


def _is_secret(name: object, value: object) -> bool:
    return _marks_secret(str(name), isinstance(value, (int, float)))


def _plain(value: Any, *, scrub: bool = False, depth: int = MAX_DEPTH) -> Any:
    """`value` as it will read back from JSON."""
    if type(value) in _SCALARS:
        return value
    if depth == 0:
        raise LimitExceeded(f"Metadata nests deeper than the limit of {MAX_DEPTH} levels.")
    if isinstance(value, (dict, Mapping)):  # The first is much quicker to check.
        return {
            str(name): _plain(item, scrub=scrub, depth=depth - 1)
            for name, item in value.items()
            if not (scrub and _is_secret(name, item))
        }
    if isinstance(value, list | tuple):
        return [_plain(item, scrub=scrub, depth=depth - 1) for item in value]
    # A server copies whole objects from `configurable`, and a client's repr may show its key.
    converted = to_jsonable_python(value, bytes_mode="base64", fallback=lambda _: None)
    return _plain(converted, scrub=scrub, depth=depth - 1)


def dump(metadata: Mapping[str, Any], configured: Collection[str] = ()) -> bytes:
    """The column's value. Secrets are left out of the keys that came from `configurable`."""
    kept = {}
    for name, value in metadata.items():
        scrub = name in configured
        if name != _RETIRED and not (scrub and _is_secret(name, value)):
            kept[name] = value if type(value) in _SCALARS else _plain(value, scrub=scrub)
    blob = _encode(kept).encode("utf-8", "ignore")
    if len(blob) > MAX_METADATA_BYTES:
        raise LimitExceeded(
            f"The checkpoint's metadata is over the limit of {MAX_METADATA_BYTES:,} bytes. "
            "Keep large values in the state, not in `configurable` or `metadata`."
        )
    return blob


def load(thread_id: str, blob: bytes | None) -> dict[str, Any]:
    with decoding(thread_id):
        metadata = {} if blob is None else json.loads(blob)
    if not isinstance(metadata, dict):
        raise damaged(thread_id, "a checkpoint's metadata is not an object")
    metadata.pop(_RETIRED, None)
    return metadata


def naming(metadata: Mapping[str, Any], user_id: object) -> dict[str, Any]:
    """The metadata with this user in place of any that it names. `None` changes nothing."""
    if user_id is None:
        return dict(metadata)
    return {**metadata, **dict.fromkeys(metadata.keys() & USER_KEYS, user_id), "user_id": user_id}


def is_from_a_client(metadata: Mapping[str, Any]) -> bool:
    """Whether this is a state update through LangGraph's server, whose caller can name anyone."""
    return "graph_id" in metadata and metadata.get("source") == "update"


def is_retired(blob: bytes | None) -> bool:
    return isinstance(blob, bytes) and blob.startswith(RETIRED_PREFIX)


def retired(thread_id: str, blob: bytes | None) -> bytes:
    """The same metadata, marked so that no listing shows its checkpoint."""
    return _encode({_RETIRED: True, **load(thread_id, blob)}).encode("utf-8", "ignore")


def changed(thread_id: str, blob: bytes | None, changes: Mapping[str, Any]) -> bytes:
    new = dump({**load(thread_id, blob), **changes})
    return retired(thread_id, new) if is_retired(blob) else new


def scrubbed(thread_id: str, blob: bytes | None) -> bytes:
    """A stock row's metadata, where it is no longer known which keys came from `configurable`."""
    metadata = load(thread_id, blob)
    clean = dump(metadata, metadata.keys() - {"parents", "counters_since_delta_snapshot"})
    return retired(thread_id, clean) if is_retired(blob) else clean


def checked_filter(wanted: Mapping[str, Any] | None) -> dict[str, Any]:
    """A filter whose values compare with metadata that has been through JSON."""
    if not isinstance(wanted, Mapping | None):
        raise InvalidInput("A filter must be a mapping of metadata keys to values.")
    plain: dict[str, Any] = _plain(wanted or {})
    for operator in plain.keys() & {"$and", "$or"}:
        if not isinstance(plain[operator], list):
            raise InvalidInput(f"{operator} takes a list of filters.")
        for branch in plain[operator]:
            checked_filter(branch)
    return plain


def matches(metadata: Mapping[str, Any], wanted: Mapping[str, Any] | None) -> bool:
    """Equality key by key, as in `InMemorySaver`, with `$and` and `$or`."""

    def holds(name: str, value: Any) -> bool:
        if name in ("$and", "$or"):
            combine = all if name == "$and" else any
            return combine(matches(metadata, branch) for branch in value)
        return bool(metadata.get(name) == value)

    return all(holds(name, value) for name, value in (wanted or {}).items())
