"""A thread's state as JSON, for people to read. It needs none of the application's classes."""

from typing import Any

from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Send
from pydantic_core import to_jsonable_python

from agent_memory import Transaction

from ..channels import deltas, transcripts
from ..compact import zones
from ..compact.codec import OpenThread
from ..compact.parts_cache import PartsCache
from ..compact.serializer import Packer
from ..errors import decoding
from ..langgraph_private import (
    CONTROL_WRITES,
    EXT_CONSTRUCTOR_KW_ARGS,
    EXT_CONSTRUCTOR_POS_ARGS,
    EXT_DELTA_SNAPSHOT,
    EXT_TRANSCRIPT_REF,
    INTERRUPT,
    SIGNALS,
    DeltaSnapshot,
    TranscriptRef,
    nodes_due,
    serializer_with_hook,
)
from ..tables import checkpoints, metadata
from ..tables.checkpoints import CheckpointRow, WriteRow
from ..tables.threads import ThreadRow
from ..views import PendingInterrupt
from .raw_serde import unpack


def _as_data(code: int, data: bytes) -> Any:
    """An object as the arguments that it would be built from."""
    inner = unpack(data, _as_data)
    if code == EXT_TRANSCRIPT_REF:
        return TranscriptRef(*inner)
    if code == EXT_CONSTRUCTOR_POS_ARGS and inner[:2] == ["langgraph.types", "Send"]:
        return Send(*inner[2][:2])
    if code == EXT_CONSTRUCTOR_KW_ARGS and inner[:2] == ["datetime", "datetime"]:
        return zones.as_text(inner[2])
    return inner if code == EXT_DELTA_SNAPSHOT else inner[2]


def opened(tx: Transaction, row: ThreadRow, serde: SerializerProtocol | None = None) -> OpenThread:
    """The thread, read with the key of `serde` if it has one, and past every cache."""
    reader: SerializerProtocol = serializer_with_hook(_as_data)
    if type(serde) is EncryptedSerializer and type(serde.serde) is JsonPlusSerializer:
        reader = EncryptedSerializer(serde.cipher, reader)
    elif serde is not None and (type(serde) is not JsonPlusSerializer or serde.pickle_fallback):
        reader = serde
    return OpenThread(tx, row, Packer(reader), PartsCache(0))


def latest_values(tx: Transaction, row: ThreadRow) -> dict[str, Any]:
    latest = checkpoints.find(tx, row.thread_id, "", None)
    return {} if latest is None else state(opened(tx, row), latest)[0]


def state(thread: OpenThread, row: CheckpointRow) -> tuple[dict[str, Any], tuple[str, ...]]:
    """The values, and the nodes due. A delta channel, whose reducer is unknown, is its updates."""
    outline = thread.outline(row.type, row.checkpoint)
    checkpoint = transcripts.inlined(thread, row.checkpoint_ns, thread.checkpoint(outline))
    values = checkpoint["channel_values"]
    declared = deltas.declared(metadata.load(thread.id, row.metadata))
    rebuilt = sorted(outline.lacking().intersection(declared))
    for channel, history in deltas.history(thread, row, rebuilt).items():
        start = [_unwrapped(history["seed"])] if "seed" in history else []
        values[channel] = {"updates": start + [value for *_, value in history["writes"]]}
    with decoding(thread.id):
        shown = {name: _unwrapped(v) for name, v in values.items() if not name.startswith(SIGNALS)}
        return _as_json(shown), tuple(nodes_due(values))


def unfinished(thread: OpenThread, row: CheckpointRow, *channels: str) -> list[WriteRow]:
    """The writes to these control channels of those tasks that have not finished since."""
    found = checkpoints.writes_of(thread.tx, thread.id, row.checkpoint_ns, [row.checkpoint_id])
    writes = found[row.checkpoint_id]
    finished = {write.task_id for write in writes if write.channel not in CONTROL_WRITES}
    return [w for w in writes if w.channel in channels and w.task_id not in finished]


def interrupts(thread: OpenThread, row: CheckpointRow) -> tuple[PendingInterrupt, ...]:
    """The questions that no task has gone on from. Those of a subgraph are its parent's too."""
    waiting = unfinished(thread, row, INTERRUPT)
    raised = thread.values([(write.type, write.value) for write in waiting])
    with decoding(thread.id):
        return tuple(
            PendingInterrupt(each.get("id"), each["value"])
            for some in _as_json(raised)
            for each in (some if isinstance(some, list) else [some])
        )


def _as_json(value: Any) -> Any:
    return to_jsonable_python(
        value, bytes_mode="base64", inf_nan_mode="strings", fallback=lambda v: type(v).__name__
    )


def _unwrapped(value: Any) -> Any:
    return value.value if isinstance(value, DeltaSnapshot) else value
