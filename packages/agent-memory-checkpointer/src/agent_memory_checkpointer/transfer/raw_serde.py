"""Reading rows without the application's classes, which a command cannot import.

LangGraph's serializer turns an object whose class it cannot find into a dict, without an error.
Converting a file through it would lose types for good.
"""

import functools
from typing import Any

import ormsgpack
from langchain_core.messages import BaseMessage
from langgraph.checkpoint.serde import jsonplus
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.serde.types import _DeltaSnapshot, _TranscriptRef
from langgraph.types import Send
from pydantic_core import to_jsonable_python

from agent_memory import Transaction

from ..channels import deltas, transcripts
from ..compact.codec import OpenThread
from ..compact.parts_cache import Cache
from ..compact.serializer import Packer
from ..tables import checkpoints, metadata
from ..tables.threads import ThreadRow

_STRICT = JsonPlusSerializer(allowed_msgpack_modules=None)


def verbatim(serde: SerializerProtocol) -> SerializerProtocol:
    """The same format, but with objects left as the bytes they are stored as."""
    if type(serde) is EncryptedSerializer:
        return EncryptedSerializer(serde.cipher, verbatim(serde.serde))
    if type(serde) is not JsonPlusSerializer:
        return serde
    message = functools.lru_cache(4096)(_message)

    def keep(code: int, data: bytes) -> Any:
        """Opens only what rows are split along, and messages, which later runs should reuse."""
        if code == jsonplus.EXT_DELTA_SNAPSHOT:
            return _DeltaSnapshot(_unpack(data, keep))
        if code == jsonplus.EXT_TRANSCRIPT_REF:
            return _TranscriptRef(*_unpack(data, keep))
        if code == jsonplus.EXT_PYDANTIC_V2 and data.startswith(b"langchain_core.messages.", 2):
            return message(data)
        if code == jsonplus.EXT_CONSTRUCTOR_POS_ARGS:
            match _unpack(data, keep):
                case ["langgraph.types", "Send", [node, argument]]:
                    return Send(node, argument)
        return ormsgpack.Ext(code, data)

    return JsonPlusSerializer(pickle_fallback=serde.pickle_fallback, __unpack_ext_hook__=keep)


def _message(data: bytes) -> BaseMessage | ormsgpack.Ext:
    """The message, if it would be written back as the same bytes."""
    stored = ormsgpack.Ext(jsonplus.EXT_PYDANTIC_V2, data)
    typed = "msgpack", ormsgpack.packb(stored)
    message = _STRICT.loads_typed(typed)
    return message if _STRICT.dumps_typed(message) == typed else stored


def _unpack(data: bytes, hook: Any) -> Any:
    return ormsgpack.unpackb(data, ext_hook=hook, option=ormsgpack.OPT_NON_STR_KEYS)


def _as_data(code: int, data: bytes) -> Any:
    """An object as the arguments that it would be built from."""
    inner = _unpack(data, _as_data)
    if code == jsonplus.EXT_TRANSCRIPT_REF:
        return _TranscriptRef(*inner)
    return inner if code == jsonplus.EXT_DELTA_SNAPSHOT else inner[2]


def readable_state(
    tx: Transaction, row: ThreadRow, serde: SerializerProtocol | None = None
) -> dict[str, Any]:
    """The latest state as JSON. A delta channel, whose reducer is unknown, is its updates."""
    reader: SerializerProtocol = JsonPlusSerializer(__unpack_ext_hook__=_as_data)
    if type(serde) is EncryptedSerializer and type(serde.serde) is JsonPlusSerializer:
        reader = EncryptedSerializer(serde.cipher, reader)
    elif serde is not None and (type(serde) is not JsonPlusSerializer or serde.pickle_fallback):
        reader = serde
    thread = OpenThread(tx, row, Packer(reader), Cache(0))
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
    state = {
        name: _unwrapped(v) for name, v in values.items() if not name.startswith(deltas.SIGNALS)
    }
    readable: dict[str, Any] = to_jsonable_python(
        state, bytes_mode="base64", inf_nan_mode="strings", fallback=lambda v: type(v).__name__
    )
    return readable


def _unwrapped(value: Any) -> Any:
    return value.value if isinstance(value, _DeltaSnapshot) else value
