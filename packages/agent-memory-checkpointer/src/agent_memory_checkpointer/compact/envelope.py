"""The outside of a compact row, which can be read and checked without the serializer."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import ormsgpack

from ..errors import damaged, decoding

COMPACT = "compact/1"
"""The `type` of a compact row. No serializer knows it, so the stock saver fails on such a row."""

INDEX = "compact/ranges"
"""The `type` of a part that holds ranges, which a row cites as a range of length 0."""

Range = Sequence[int]
"""The first `seq` of some consecutive parts, and how many they are."""


class Envelope(NamedTuple):
    """`payload` is the serializer's output, and cites `groups` of parts by position.

    `basis` says how many writes to each delta channel the parent checkpoint had, so that the loss
    of one is noticed.
    """

    groups: Sequence[Sequence[Range]]
    basis: dict[str, int]
    type: str
    payload: bytes


def wrap(
    groups: Sequence[Sequence[Range]], basis: dict[str, int], type_: str, payload: bytes
) -> bytes:
    """The fields of an `Envelope`, as a row holds them."""
    body = ormsgpack.packb((groups, basis, type_, payload))
    return zlib.crc32(body).to_bytes(4) + body


def unwrap(thread_id: str, blob: bytes) -> Envelope:
    with decoding(thread_id):
        if zlib.crc32(body := blob[4:]).to_bytes(4) != blob[:4]:
            raise damaged(thread_id, "a row fails its checksum")
        return Envelope(*ormsgpack.unpackb(body))


def part_checksum(seq: int, type_: str, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(type_.encode(), seq))
