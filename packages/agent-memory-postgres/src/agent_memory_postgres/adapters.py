"""Values on their way to the server and back, so that they behave as they do in SQLite.

PostgreSQL's text cannot hold NUL. It is stored as U+0001 U+0001, and U+0001 as U+0001 U+0002,
which keeps equality, order and prefixes as they were. This is part of the stored format.
"""

from decimal import Decimal
from typing import Any

from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Loader
from psycopg.pq import Format
from psycopg.types.numeric import Int4, Int8, NumericBinaryLoader


def parameter(value: object) -> object:
    if isinstance(value, str):
        return value.replace("\1", "\1\2").replace("\0", "\1\1")
    if isinstance(value, bool):
        return str(int(value))  # Untyped, so that both an integer and a boolean column take it.
    if isinstance(value, int):
        # Left alone, a small number goes as a SMALLINT, and `? * ?` overflows at 32,768.
        return Int4(value) if abs(value) < 2**31 else Int8(value)
    return value


class _Text(Loader):
    format = Format.BINARY

    def load(self, data: Buffer) -> str:
        text = str(data, "utf-8")
        return text.replace("\1\1", "\0").replace("\1\2", "\1") if "\1" in text else text


class _Truth(Loader):
    format = Format.BINARY

    def load(self, data: Buffer) -> int:
        return data[0]


class _Number(NumericBinaryLoader):
    """SUM of integers is an integer, and AVG a float."""

    def load(self, data: Buffer) -> Any:
        number: Decimal = super().load(data)
        return int(number) if number.as_tuple().exponent == 0 else float(number)


def register_loaders(adapters: AdaptersMap) -> None:
    for name in ("text", "varchar", "bpchar"):
        adapters.register_loader(name, _Text)
    adapters.register_loader("bool", _Truth)
    adapters.register_loader("numeric", _Number)
