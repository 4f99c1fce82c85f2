"""What each signal adds to the log-odds of a request or of a secret, in tenths.

benchmarks/fit_privacy.py writes the file.
"""

import json
from collections.abc import Iterable
from functools import cache
from pathlib import Path

FILE = Path(__file__).with_suffix(".json")
LEAST = {"requests": 3, "secrets": -5}
"""A false alarm for a request takes other messages with it. One for a secret takes a sentence."""


def weight(table: str, signals: Iterable[str]) -> int:
    """Above 0, the signals speak for it."""
    weights = _tables()[table]
    return sum(weights.get(each, 0) for each in signals) - LEAST[table]


@cache
def _tables() -> dict[str, dict[str, int]]:
    return dict(json.loads(FILE.read_bytes()))
