"""Reading rows without the application's classes, which a command cannot import.

LangGraph's serializer turns an object whose class it cannot find into a dict, without an error.
Converting a file through it would lose types for good.
"""

import functools
from typing import Any

import ormsgpack
from langchain_core.messages import BaseMessage
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.types import Send

from ..langgraph_private import (
    EXT_CONSTRUCTOR_POS_ARGS,
    EXT_DELTA_SNAPSHOT,
    EXT_PYDANTIC_V2,
    EXT_TRANSCRIPT_REF,
    DeltaSnapshot,
    TranscriptRef,
    serializer_with_hook,
)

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
        if code == EXT_DELTA_SNAPSHOT:
            return DeltaSnapshot(unpack(data, keep))
        if code == EXT_TRANSCRIPT_REF:
            return TranscriptRef(*unpack(data, keep))
        if code == EXT_PYDANTIC_V2 and data.startswith(b"langchain_core.messages.", 2):
            return message(data)
        if code == EXT_CONSTRUCTOR_POS_ARGS:
            match unpack(data, keep):
                case ["langgraph.types", "Send", [node, argument]]:
                    return Send(node, argument)
        return ormsgpack.Ext(code, data)

    return serializer_with_hook(keep, pickle_fallback=serde.pickle_fallback)


def _message(data: bytes) -> BaseMessage | ormsgpack.Ext:
    """The message, if it would be written back as the same bytes."""
    stored = ormsgpack.Ext(EXT_PYDANTIC_V2, data)
    typed = "msgpack", ormsgpack.packb(stored)
    message = _STRICT.loads_typed(typed)
    return message if _STRICT.dumps_typed(message) == typed else stored


def unpack(data: bytes, hook: Any) -> Any:
    return ormsgpack.unpackb(data, ext_hook=hook, option=ormsgpack.OPT_NON_STR_KEYS)
