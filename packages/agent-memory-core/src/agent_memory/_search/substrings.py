"""Finding some bytes in many megabytes, of which only the blocks that may hold them are read."""

import bisect
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

_BLOCK = 8192
_OVERLAP = 64
"""A match may begin at the very end of a block, so this much of the next one counts as its own."""

_HASH_BITS = 14
_GOLDEN = np.uint32(0x9E3779B1)


class Substrings:
    """Each block has a Bloom filter of its runs of four bytes, a quarter as large as itself."""

    def __init__(self, data: bytes) -> None:
        self._data, starts = data, range(0, len(data), _BLOCK)
        self._filters = np.empty((len(starts), 2**_HASH_BITS // 8), np.uint8)
        for block, start in enumerate(starts):
            bits = np.zeros(2**_HASH_BITS, np.bool_)
            bits[_hashes(data[start : start + _BLOCK + _OVERLAP])] = True
            self._filters[block] = np.packbits(bits, bitorder="little")

    def finder(self, sought: bytes) -> Callable[[int], int | None]:
        """A function that gives the first place of `sought` at or after a given place."""
        byte, bit = np.divmod(_hashes(sought[:_OVERLAP]), 8)
        blocks = np.flatnonzero((self._filters[:, byte] >> bit & 1).all(axis=1)).tolist()

        def find(start: int) -> int | None:
            for number in range(bisect.bisect_left(blocks, start // _BLOCK), len(blocks)):
                low = blocks[number] * _BLOCK
                high = min(low + _BLOCK, len(self._data)) + len(sought) - 1
                if (found := self._data.find(sought, max(low, start), high)) >= 0:
                    return found
            return None

        return find


def _hashes(data: bytes) -> NDArray[np.intp]:
    each = np.frombuffer(data, np.uint8).astype(np.uint32)
    runs = each[:-3] << 24 | each[1:-2] << 16 | each[2:-1] << 8 | each[3:]
    return (runs * _GOLDEN >> (32 - _HASH_BITS)).astype(np.intp)
