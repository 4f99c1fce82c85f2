"""Values as immutable bytes, which are cheap to compare and safe to keep.

The serializer takes some 10 µs to dump a message and 30 µs to load one. An *image*, the plain
msgpack of a message's fields, takes a tenth of that. So every put takes the image of every message
to learn which are new, and never relies on an object's identity, which mutation would not change.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import repeat
from operator import attrgetter
from typing import Any

import ormsgpack
from langchain_core.messages import BaseMessage
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from pydantic import BaseModel

from agent_memory import LimitExceeded

from ..errors import Unserializable
from .zones import with_zones

Piece = tuple[type[BaseMessage] | str | None, bytes]
"""A message's class and image; `None` and an image of plain data; or a serializer's output."""

Typed = tuple[str, bytes]

_PLAIN = frozenset({str, bytes, dict, list, int, float, bool, type(None)})

# With no `default`, these make msgpack refuse whatever it would not give back as it was.
_EXACT = (
    ormsgpack.OPT_PASSTHROUGH_DATACLASS
    | ormsgpack.OPT_PASSTHROUGH_DATETIME
    | ormsgpack.OPT_PASSTHROUGH_ENUM
    | ormsgpack.OPT_PASSTHROUGH_SUBCLASS
    | ormsgpack.OPT_PASSTHROUGH_TUPLE
    | ormsgpack.OPT_PASSTHROUGH_UUID
)

_FIELDS, _FIELDS_SET, _EXTRA, _PRIVATE = _SLOTS = (
    "__dict__",
    "__pydantic_fields_set__",
    "__pydantic_extra__",
    "__pydantic_private__",
)
_SETTERS = [vars(BaseModel)[slot].__set__ for slot in _SLOTS]
_fields_of, _extra_of = attrgetter(_FIELDS), attrgetter(_EXTRA)


def image_of(value: Any) -> Piece | None:
    """The image of plain data, or of a message that holds nothing else."""
    cls = type(value)
    try:
        if cls in _PLAIN:
            return None, ormsgpack.packb(value, option=_EXACT)
        # Not isinstance, which for a pydantic class costs as much as the image.
        if BaseMessage in cls.__mro__ and (
            value.__pydantic_extra__ == {} and value.__pydantic_private__ is None
        ):
            return cls, ormsgpack.packb(value.__dict__, option=_EXACT)
    except ormsgpack.MsgpackEncodeError:
        pass
    return None


def have_images(messages: list[Any], images: Sequence[Piece]) -> bool:
    """Whether `image_of` would give just these, found in one pass with no Python for each."""
    if not messages or len(messages) != len(images):
        return False
    classes, expected = zip(*images, strict=True)
    # Private attributes come with a class, and one that has an image has none.
    if tuple(map(type, messages)) != classes or any(map(_extra_of, messages)):
        return False
    try:
        packed = ormsgpack.packb(list(map(_fields_of, messages)), option=_EXACT)
    except ormsgpack.MsgpackEncodeError:
        return False
    return packed == _as_list(expected)


def messages_of(images: Sequence[Piece]) -> list[Any]:
    """The messages that have these images, all new, made with no Python for each."""
    classes, packed = zip(*images, strict=True)
    fields = ormsgpack.unpackb(_as_list(packed), ext_hook=ormsgpack.Ext)
    messages = list(map(object.__new__, classes))
    slots: list[Iterable[Any]] = [fields, map(set, fields), [{} for _ in fields], repeat(None)]
    for fill, values in zip(_SETTERS, slots, strict=True):
        deque(map(fill, messages, values), maxlen=0)
    return messages


def _message_of(cls: type[BaseMessage], image: bytes) -> BaseMessage:
    """`messages_of` for one, which is not worth its set-up."""
    message, fields = object.__new__(cls), ormsgpack.unpackb(image, ext_hook=ormsgpack.Ext)
    slots: tuple[object, ...] = fields, set(fields), {}, None
    for fill, value in zip(_SETTERS, slots, strict=True):
        fill(message, value)
    return message


def _as_list(packed: Sequence[bytes]) -> bytes:
    """The msgpack of a list, from that of each of its items."""
    return b"".join([ormsgpack.packb([None] * len(packed))[: -len(packed)], *packed])


def thaws_as_loaded(value: Any) -> bool:
    """Whether its image would bring back all of a loaded value: it omits which fields were set."""
    return not isinstance(value, BaseMessage) or value.model_fields_set == value.__dict__.keys()


class Packer:
    """One serializer. A cipher is applied last, so that equal values still give equal pieces."""

    def __init__(self, serde: SerializerProtocol) -> None:
        self.serde = serde
        self._cipher = serde.cipher if type(serde) is EncryptedSerializer else None
        self._clear = serde.serde if type(serde) is EncryptedSerializer else serde

    def dump(self, value: Any) -> Typed:
        typed = _dumped(self._clear, value)
        return typed if self._cipher is None else self._encrypted(typed)

    def freeze(self, value: Any) -> Piece:
        return image_of(value) or _dumped(self._clear, value)

    def thaw(self, piece: Piece) -> Any:
        """A new object, which shares nothing with any other."""
        kind, data = piece
        if isinstance(kind, str):
            return self._clear.loads_typed((kind, data))
        if kind is None:
            return ormsgpack.unpackb(data, ext_hook=ormsgpack.Ext)
        return _message_of(kind, data)

    def seal(self, piece: Piece) -> Typed:
        """What is stored. It is made from the piece, as the original may have changed since."""
        kind, data = piece
        if not isinstance(kind, str):
            return self.dump(self.thaw(piece))
        return self._encrypted((kind, data))

    def _encrypted(self, typed: Typed) -> Typed:
        if self._cipher is None:
            return typed
        name, ciphertext = self._cipher.encrypt(typed[1])
        return f"{typed[0]}+{name}", ciphertext

    def unseal(self, type_: str, data: bytes) -> Typed:
        if self._cipher is None or "+" not in type_:
            return type_, data
        kind, name = type_.split("+", 1)
        return kind, self._cipher.decrypt(name, data)


def _dumped(serde: SerializerProtocol, value: Any) -> Typed:
    try:
        type_, data = serde.dumps_typed(value)
        if type_ == "msgpack" and type(serde) is JsonPlusSerializer:
            data = with_zones(value, data)
    except (TypeError, RecursionError) as error:
        if "recursion" in str(error).lower():
            raise LimitExceeded(
                "A value in the state nests deeper than the serializer's limit, or contains "
                "itself. Flatten it."
            ) from None
        raise Unserializable(
            f"A value in the state cannot be saved: {error}. Convert it, or set another serde."
        ) from error
    return type_, bytes(data)
