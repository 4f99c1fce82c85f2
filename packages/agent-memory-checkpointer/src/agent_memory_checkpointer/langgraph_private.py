"""All that this package takes from LangGraph without a promise that it stays as it is."""

from collections.abc import Callable, Iterator, Mapping
from types import FunctionType
from typing import Any

from langgraph.checkpoint.serde import jsonplus
from langgraph.checkpoint.serde._msgpack import SAFE_MSGPACK_TYPES as SAFE_TYPES
from langgraph.checkpoint.serde.jsonplus import (
    EXT_CONSTRUCTOR_KW_ARGS,
    EXT_CONSTRUCTOR_POS_ARGS,
    EXT_DELTA_SNAPSHOT,
    EXT_NUMPY_ARRAY,
    EXT_PYDANTIC_V2,
    EXT_TRANSCRIPT_REF,
    JsonPlusSerializer,
)
from langgraph.checkpoint.serde.types import ERROR, INTERRUPT, RESUME, TASKS
from langgraph.checkpoint.serde.types import _DeltaSnapshot as DeltaSnapshot
from langgraph.checkpoint.serde.types import _Transcript as Transcript
from langgraph.checkpoint.serde.types import _TranscriptEntry as TranscriptEntry
from langgraph.checkpoint.serde.types import _TranscriptRef as TranscriptRef
from langgraph.checkpoint.serde.types import _TranscriptWrite as TranscriptWrite
from langgraph.constants import START

__all__ = [
    "CALL_KEY",
    "CLAIM_KEY",
    "CONTROL_WRITES",
    "EXT_CONSTRUCTOR_KW_ARGS",
    "EXT_CONSTRUCTOR_POS_ARGS",
    "EXT_DELTA_SNAPSHOT",
    "EXT_PYDANTIC_V2",
    "EXT_TRANSCRIPT_REF",
    "EXT_WITHOUT_A_CLASS",
    "INTERRUPT",
    "RUN_KEY",
    "SAFE_TYPES",
    "SIGNALS",
    "DeltaSnapshot",
    "Transcript",
    "TranscriptEntry",
    "TranscriptRef",
    "TranscriptWrite",
    "control_of",
    "encoder_with",
    "has_nodes_due",
    "is_nested",
    "nodes_due",
    "serializer_with_hook",
]

SIGNALS = ("branch:", "join:", "__")
"""How LangGraph names the channels that it clears after use, which have no history."""

EXT_WITHOUT_A_CLASS = frozenset({EXT_NUMPY_ARRAY, EXT_DELTA_SNAPSHOT, EXT_TRANSCRIPT_REF})
"""Every other object is stored as a list that begins with its module and its class."""

CONTROL_WRITES = frozenset({ERROR, "__error_source_node__", INTERRUPT, RESUME})
"""What a task writes without having finished."""

CALL_KEY, CLAIM_KEY, RUN_KEY = (f"__pregel_agent_memory_{k}" for k in ("call", "claim", "run"))
"""Keys of `configurable`. For their prefix, LangGraph keeps them out of metadata and of streams."""


def control_of(configurable: Mapping[str, Any]) -> object:
    """The `RunControl` that a run shares with its subgraphs, or `None` outside a run."""
    return getattr(configurable.get("__pregel_runtime"), "control", None)


def is_nested(configurable: Mapping[str, Any]) -> bool:
    """Whether this is the config of a task, or of a graph that a task called."""
    return "__pregel_task_id" in configurable


def nodes_due(channel_values: Mapping[str, Any]) -> Iterator[str]:
    """The nodes that a checkpoint's signals call for."""
    for channel, value in channel_values.items():
        if channel == START:
            yield START
        elif channel == TASKS:
            yield from (send.node for send in value)
        elif channel.startswith("branch:to:"):
            yield channel.removeprefix("branch:to:")
        elif channel.startswith("join:"):
            _, awaited, node = channel.split(":")
            # For a deferred node, the names come paired with a flag.
            seen = value if all(isinstance(name, str) for name in value) else value[0]
            if set(seen) == set(awaited.split("+")):
                yield node


def has_nodes_due(checkpoint: Mapping[str, Any]) -> bool:
    return next(nodes_due(checkpoint["channel_values"]), None) is not None


def serializer_with_hook(
    hook: Callable[[int, bytes], Any], *, pickle_fallback: bool = False
) -> JsonPlusSerializer:
    """LangGraph's serializer, with `hook` to make each object from its `EXT_` code and bytes."""
    return JsonPlusSerializer(pickle_fallback=pickle_fallback, __unpack_ext_hook__=hook)


def encoder_with(first: Callable[[Any], Any]) -> Callable[[Any], bytes]:
    """LangGraph's msgpack encoder, which asks `first` about each object. `None` leaves it as usual.

    Its two functions call each other by name, so they are rebuilt around names of their own.
    """
    names = dict(vars(jsonplus))
    usual = FunctionType(names["_msgpack_default"].__code__, names)
    encode = FunctionType(names["_msgpack_enc"].__code__, names)
    names.update(_msgpack_default=lambda value: first(value) or usual(value), _msgpack_enc=encode)
    return encode
