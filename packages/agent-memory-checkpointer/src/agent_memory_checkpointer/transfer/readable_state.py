"""A thread's state as JSON, for people to read. It needs none of the application's classes."""

from typing import Any

from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from pydantic_core import to_jsonable_python

from agent_memory import Transaction

from ..channels import deltas, transcripts
from ..compact.codec import OpenThread
from ..compact.parts_cache import PartsCache
from ..compact.serializer import Packer
from ..langgraph_private import (
    EXT_DELTA_SNAPSHOT,
    EXT_TRANSCRIPT_REF,
    SIGNALS,
    DeltaSnapshot,
    TranscriptRef,
    serializer_with_hook,
)
from ..tables import checkpoints, metadata
from ..tables.threads import ThreadRow
from .raw_serde import unpack


def _as_data(code: int, data: bytes) -> Any:
    """An object as the arguments that it would be built from."""
    inner = unpack(data, _as_data)
    if code == EXT_TRANSCRIPT_REF:
        return TranscriptRef(*inner)
    return inner if code == EXT_DELTA_SNAPSHOT else inner[2]


def readable_state(
    tx: Transaction, row: ThreadRow, serde: SerializerProtocol | None = None
) -> dict[str, Any]:
    """The latest state as JSON. A delta channel, whose reducer is unknown, is its updates."""
    reader: SerializerProtocol = serializer_with_hook(_as_data)
    if type(serde) is EncryptedSerializer and type(serde.serde) is JsonPlusSerializer:
        reader = EncryptedSerializer(serde.cipher, reader)
    elif serde is not None and (type(serde) is not JsonPlusSerializer or serde.pickle_fallback):
        reader = serde
    thread = OpenThread(tx, row, Packer(reader), PartsCache(0))
    if (latest := checkpoints.find(tx, thread.id, "", None)) is None:
        return {}
    outline = thread.outline(latest.type, latest.checkpoint)
    values = transcripts.inlined(thread, "", thread.checkpoint(outline))["channel_values"]
    rebuilt = outline.lacking().intersection(
        deltas.declared(metadata.load(thread.id, latest.metadata))
    )
    for channel, history in deltas.history(thread, latest, sorted(rebuilt)).items():
        start = [_unwrapped(history["seed"])] if "seed" in history else []
        values[channel] = {"updates": start + [value for *_, value in history["writes"]]}
    state = {name: _unwrapped(v) for name, v in values.items() if not name.startswith(SIGNALS)}
    readable: dict[str, Any] = to_jsonable_python(
        state, bytes_mode="base64", inf_nan_mode="strings", fallback=lambda v: type(v).__name__
    )
    return readable


def _unwrapped(value: Any) -> Any:
    return value.value if isinstance(value, DeltaSnapshot) else value
