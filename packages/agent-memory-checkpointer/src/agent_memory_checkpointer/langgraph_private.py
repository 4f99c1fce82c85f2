"""All that this package takes from LangGraph without a promise that it stays as it is."""

from collections.abc import Callable
from typing import Any

from langgraph.checkpoint.serde.jsonplus import (
    EXT_CONSTRUCTOR_POS_ARGS,
    EXT_DELTA_SNAPSHOT,
    EXT_PYDANTIC_V2,
    EXT_TRANSCRIPT_REF,
    JsonPlusSerializer,
)
from langgraph.checkpoint.serde.types import _DeltaSnapshot as DeltaSnapshot
from langgraph.checkpoint.serde.types import _Transcript as Transcript
from langgraph.checkpoint.serde.types import _TranscriptEntry as TranscriptEntry
from langgraph.checkpoint.serde.types import _TranscriptRef as TranscriptRef
from langgraph.checkpoint.serde.types import _TranscriptWrite as TranscriptWrite

__all__ = [
    "EXT_CONSTRUCTOR_POS_ARGS",
    "EXT_DELTA_SNAPSHOT",
    "EXT_PYDANTIC_V2",
    "EXT_TRANSCRIPT_REF",
    "SIGNALS",
    "DeltaSnapshot",
    "Transcript",
    "TranscriptEntry",
    "TranscriptRef",
    "TranscriptWrite",
    "serializer_with_hook",
]

SIGNALS = ("branch:", "join:", "__")
"""How LangGraph names the channels that it clears after use, which have no history."""


def serializer_with_hook(
    hook: Callable[[int, bytes], Any], *, pickle_fallback: bool = False
) -> JsonPlusSerializer:
    """LangGraph's serializer, with `hook` to make each object from its `EXT_` code and bytes."""
    return JsonPlusSerializer(pickle_fallback=pickle_fallback, __unpack_ext_hook__=hook)
