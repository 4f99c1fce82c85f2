"""Keeps the time zone of a `datetime`, which LangGraph's serializer turns into a fixed offset.

Such a value is stored as a call of `datetime(...)`, a form that LangGraph's serializer also loads.
"""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import ormsgpack

from ..langgraph_private import EXT_CONSTRUCTOR_KW_ARGS, encoder_with

_FIELDS = ("year", "month", "day", "hour", "minute", "second", "microsecond", "tzinfo", "fold")


def _zoned(value: Any) -> ormsgpack.Ext | None:
    if type(value) is datetime and isinstance(value.tzinfo, ZoneInfo) and value.tzinfo.key:
        fields = {name: getattr(value, name) for name in _FIELDS}
        return ormsgpack.Ext(EXT_CONSTRUCTOR_KW_ARGS, _encode(("datetime", "datetime", fields)))
    return None


_encode = encoder_with(_zoned)


def with_zones(value: Any, packed: bytes) -> bytes:
    """`packed` is the value as LangGraph encodes it, where each `datetime` leaves this word."""
    return _encode(value) if b"fromisoformat" in packed else packed


def as_text(fields: dict[str, Any]) -> str:
    """A stored call, whose zone is a name, as the text that any other `datetime` is stored as."""
    *numbers, zone, fold = (fields[name] for name in _FIELDS)
    return datetime(*numbers).replace(tzinfo=ZoneInfo(zone), fold=fold).isoformat()  # noqa: DTZ001
