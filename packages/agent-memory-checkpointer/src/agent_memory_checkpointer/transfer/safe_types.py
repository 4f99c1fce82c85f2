"""Keeps out of an import any row that would call a class which nobody has allowed.

LangGraph's serializer imports and calls whatever a row names, each time that the row is loaded.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from agent_memory import InvalidInput

from ..compact.envelope import COMPACT, INDEX, unwrap
from ..compact.serializer import Packer, Typed
from ..langgraph_private import EXT_WITHOUT_A_CLASS, SAFE_TYPES
from .raw_serde import unpack

EVERYTHING = "*"

_NAMELESS = frozenset({"null", "bytes", "bytearray", "json", INDEX})
"""Formats that call nothing, or in the case of JSON only what the serializer itself allows."""


class SafeTypes:
    def __init__(self, packer: Packer, allowed: Collection[str]) -> None:
        self._packer = packer
        self._plus_means_encrypted = type(packer.serde) in (JsonPlusSerializer, EncryptedSerializer)
        self._allowed = {*allowed, *(".".join(name) for name in SAFE_TYPES)}

    def check(self, thread_id: str, rows: Iterable[Typed]) -> None:
        if EVERYTHING in self._allowed:
            return
        named = {name for row in rows for name in self._names(thread_id, *row)}
        if refused := sorted(named - self._allowed):
            raise InvalidInput(
                f"The thread {thread_id!r} was not imported, because loading it would call "
                f"{', '.join(map(repr, refused[:10]))}. If you trust the file, allow each name "
                "in the setting checkpointer.import_types, or with --allow in `threads import`."
            )

    def _names(self, thread_id: str, type_: str | None, data: bytes) -> set[str]:
        """The classes that a row names. A format that cannot be looked into counts as one."""
        if type_ == COMPACT:
            _, _, type_, data = unwrap(thread_id, data)
        if type_ is None:
            return set()
        with suppress(Exception):  # Without its key, nothing can load the row or have forged it.
            type_, data = self._packer.unseal(type_, data)
        if type_ in _NAMELESS or (self._plus_means_encrypted and "+" in str(type_)):
            return set()
        return _names_in_msgpack(data) if type_ == "msgpack" else {f"format:{type_}"}


def _names_in_msgpack(data: bytes) -> set[str]:
    names: set[str] = set()

    def note(code: int, inner: bytes) -> None:
        parts: Any = unpack(inner, note)
        if code not in EXT_WITHOUT_A_CLASS:
            # With a dot in the name, another module and name could pass for an allowed pair.
            names.add(f"{parts[0]}.{parts[1]}" if parts[1].isidentifier() else repr(parts[:2]))

    try:
        unpack(data, note)
    except Exception:  # LangGraph would call what stands before the fault.
        names.add("format:malformed")
    return names
