"""Splits a value into a small tree and the pieces that it cites, and joins them again.

A node of the tree is a list that starts with its tag. Where the splits fall decides only how much
is shared between checkpoints, never what is read back.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

from langchain_core.messages import BaseMessage
from langgraph.types import Overwrite, Send

from agent_memory import LimitExceeded

from ..langgraph_private import DeltaSnapshot, TranscriptRef
from .serializer import Packer, Piece, have_images

MAX_STATE_BYTES = 256 * 2**20
"""The most that one checkpoint or one write may hold."""

Node = list[Any]

_SMALL = 100
"""Bytes under which a value costs less inside each row than as a part of its own."""

_KEYS = 32
"""How many keys of nested dicts get a node each. Larger dicts become two lists."""


_BLOCK = 64
"""How many messages are compared with a guess at once."""

_bytes_of = itemgetter(1)


class Tag:
    """Plain numbers, since a serializer would store the member of an enum as an object."""

    INLINE = 0
    PART = 1
    ITEMS = 2
    CHUNKS = 3
    LIST = 4
    DICT = 5
    TABLE = 6
    SNAPSHOT = 7
    POINTER = 8
    SEND = 9
    OVERWRITE = 10


class Splitter:
    """Collects the pieces of one row. `recent` is a guess at how its longest chat begins."""

    def __init__(self, packer: Packer, recent: Sequence[Piece] = ()) -> None:
        self._recent = recent
        self.groups: list[list[Piece]] = []
        self._freeze = packer.freeze
        self._room = MAX_STATE_BYTES

    def split(self, value: Any, keys: int = _KEYS, *, states: int = 0) -> Node:
        """`states` is how many levels of dicts may be whole states, whose values are channels."""
        cls = type(value)
        if value is None or cls in (bool, int, float):
            return [Tag.INLINE, value]
        if cls is list and value:
            return self._list(value)
        if cls is dict and value and set(map(type, value)) == {str}:
            return self._dict(value, keys, states)
        if cls is DeltaSnapshot:
            return [Tag.SNAPSHOT, self.split(value.value, keys - 1)]
        if cls is TranscriptRef:
            return [Tag.POINTER, *value]
        if cls is Overwrite:
            return [Tag.OVERWRITE, self.split(value.value, keys - 1)]
        if cls is Send and value.timeout is None:
            # An agent sends each tool call with the whole state inside its argument.
            return [Tag.SEND, value.node, self.split(value.arg, states=2)]
        return self._cite(Tag.PART, value, [value])

    def _list(self, items: list[Any]) -> Node:
        if type(items[0]) is Send:
            return [Tag.LIST, [self.split(item) for item in items]]
        if BaseMessage in type(items[-1]).__mro__:
            return self._chat(items)
        if (size := self._typical_size(items)) > _SMALL * 2:
            return self._cite(Tag.ITEMS, items, items)
        step = 16 if size > 16 else 256
        chunks = (items[start : start + step] for start in range(0, len(items), step))
        return self._cite(Tag.CHUNKS, items, chunks)

    def _chat(self, messages: list[Any]) -> Node:
        pieces: list[Piece] = []
        before = self._room
        recent = self._recent if 2 * len(messages) >= len(self._recent) else ()
        for start in range(0, len(messages), _BLOCK):
            block = messages[start : start + _BLOCK]
            guess = recent[start : start + len(block)]
            if guess and have_images(block[: len(guess)], guess):
                pieces += guess
                self._room -= sum(map(len, map(_bytes_of, guess)))
                del block[: len(guess)]
            pieces += self._pieces(block)
        return self._node(Tag.ITEMS, messages, pieces, before)

    def _typical_size(self, items: list[Any]) -> float:
        sample, room = items[:: len(items) // 4 + 1], self._room
        self._pieces(sample)
        size, self._room = room - self._room, room
        return size / len(sample)

    def _dict(self, entries: dict[str, Any], keys: int, states: int) -> Node:
        if len(entries) <= keys * (4 if states else 1):
            cited, room = len(self.groups), self._room
            each = _KEYS if states else (keys - 1) // len(entries)
            inner = max(states - 1, 0)
            nodes = {key: self.split(item, each, states=inner) for key, item in entries.items()}
            if len(self.groups) > cited or room - self._room < _SMALL * 2:
                return [Tag.DICT, nodes]
        return [Tag.TABLE, self._list(list(entries)), self._list(list(entries.values()))]

    def _cite(self, tag: int, whole: Any, values: Iterable[Any]) -> Node:
        before = self._room
        return self._node(tag, whole, self._pieces(values), before)

    def _node(self, tag: int, whole: Any, pieces: list[Piece], room_before: int) -> Node:
        if room_before - self._room < _SMALL:
            return [Tag.INLINE, whole]
        self.groups.append(pieces)
        return [tag, len(self.groups) - 1]

    def _pieces(self, values: Iterable[Any]) -> list[Piece]:
        """Each is counted as it is made, so that a state past the limit is refused early."""
        pieces = []
        for value in values:
            if self._room < 0 or (type(value) in (str, bytes) and len(value) > self._room):
                raise too_large()
            pieces.append(piece := self._freeze(value))
            self._room -= len(piece[1])
        if self._room < 0:
            raise too_large()
        return pieces


def too_large() -> LimitExceeded:
    return LimitExceeded(
        f"The state is over the limit of {MAX_STATE_BYTES:,} bytes for one checkpoint or write. "
        "Keep large data elsewhere, and a reference to it in the state."
    )


def join(node: Node, group: Callable[[int], list[Any]]) -> Any:
    """The value that `split` was given. `group` gives the values of a group of pieces."""
    match node:
        case [Tag.INLINE, value]:
            return value
        case [Tag.ITEMS, number]:
            return group(number)
        case [Tag.PART, number]:
            return group(number)[0]
        case [Tag.CHUNKS, number]:
            return list(chain.from_iterable(group(number)))
        case [Tag.LIST, nodes]:
            return [join(item, group) for item in nodes]
        case [Tag.DICT, nodes]:
            return {key: join(item, group) for key, item in nodes.items()}
        case [Tag.TABLE, keys, values]:
            return dict(zip(join(keys, group), join(values, group), strict=True))
        case [Tag.SNAPSHOT, inner]:
            return DeltaSnapshot(join(inner, group))
        case [Tag.POINTER, transcript_id, head]:
            return TranscriptRef(transcript_id, head)
        case [Tag.SEND, name, inner]:
            return Send(name, join(inner, group))
        case [Tag.OVERWRITE, inner]:
            return Overwrite(join(inner, group))
    raise ValueError("unknown node")
