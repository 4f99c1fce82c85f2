"""One field of many memories, sorted quickly into the values that a filter cannot tell apart.

A filter only compares a number or a string with its own operands. So two that lie on the same
side of every operand get the same verdict.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from agent_memory.filters import as_number

_EXACT = 2**53
"""A float holds every whole number below this."""

_LONGEST = 64
"""In bytes. Every entry of an array of strings takes as much room as the longest."""


@dataclass(frozen=True)
class Column:
    """Never changes. Any value but a number or a short string is a kind of its own."""

    values: list[Any] = field(default_factory=list)
    _kind_numbers: dict[str, int] = field(default_factory=dict)
    _kinds: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    _numbers: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))
    _texts: NDArray[np.bytes_] = field(default_factory=lambda: np.zeros(0, "S1"))

    def extended(self, values: Sequence[Any]) -> Self:
        known = dict(self._kind_numbers)
        names, numbers, texts = zip(*map(_described, values), strict=True)
        kinds = [known.setdefault(name, len(known)) for name in names]
        return type(self)(
            [*self.values, *values],
            known,
            np.append(self._kinds, kinds),
            np.append(self._numbers, numbers),
            np.append(self._texts, texts),
        )

    def classes(self, operands: Sequence[Any]) -> NDArray[np.int64]:
        """A number for each value, the same only where these operands cannot tell two apart."""
        numbers = (n for n in map(as_number, operands) if n is not None)
        texts = (each.encode() for each in operands if isinstance(each, str))
        classes = _split(
            self._kinds, self._numbers, (min(max(n, -_EXACT), _EXACT) for n in numbers)
        )
        return _split(classes, self._texts, texts)


def _described(value: Any) -> tuple[str, float, bytes]:
    number = as_number(value)
    text = value.encode() if isinstance(value, str) else b""
    # NumPy would drop a NUL at the end.
    if abs(number or 0) < _EXACT and len(text) <= _LONGEST and b"\0" not in text:
        if isinstance(value, str):
            return "text" if number is None else "numeral", number or 0.0, text
        if number is not None:
            return "number", number, text
    return repr([value]), 0.0, b""


def _split(
    classes: NDArray[np.int64], values: NDArray[Any], operands: Iterable[Any]
) -> NDArray[np.int64]:
    if not len(cuts := np.unique(list(operands))):
        return classes
    sides = cuts.searchsorted(values) + cuts.searchsorted(values, "right")
    return classes * (2 * len(cuts) + 1) + sides
