"""Values on their way to the server and back, so that they behave as they do in SQLite.

PostgreSQL's text cannot hold NUL. It is stored as U+0001 U+0001, and U+0001 as U+0001 U+0002,
which keeps equality, order and prefixes as they were. This is part of the stored format.
"""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any, NamedTuple

from psycopg.abc import Buffer, Transformer
from psycopg.adapt import AdaptersMap, Loader, PyFormat
from psycopg.pq import Format
from psycopg.types.numeric import NumericBinaryLoader

_UNTYPED, _BYTEA, _BIGINT, _INTEGER = 0, 17, 20, 23


class Bound(NamedTuple):
    """The parameters of a statement, as libpq takes them."""

    values: list[Buffer | None]
    types: tuple[int, ...]
    formats: list[int]


def bind(params: Iterable[Any], others: Transformer) -> Bound:
    """The everyday types are written here, since a batch has thousands of values."""
    values: list[Buffer | None] = []
    types, formats = [], []
    data: Buffer | None
    for value in params:
        binary = 0
        if isinstance(value, str):
            data, oid = value.replace("\1", "\1\2").replace("\0", "\1\1").encode(), _UNTYPED
        elif value is None:
            data, oid = None, _UNTYPED
        elif isinstance(value, int):
            # Never a SMALLINT, or `? * ?` would overflow at 32,768.
            data, oid = b"%d" % value, _INTEGER if -(2**31) < value < 2**31 else _BIGINT
            if value is True or value is False:
                oid = _UNTYPED  # So that both an integer and a boolean column take it.
        elif isinstance(value, bytes):
            data, oid, binary = value, _BYTEA, 1
        else:
            dumper = others.get_dumper(value, PyFormat.AUTO)
            data, oid, binary = dumper.dump(value), dumper.oid, dumper.format
        values.append(data)
        types.append(oid)
        formats.append(binary)
    return Bound(values, tuple(types), formats)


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
