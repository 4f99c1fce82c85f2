"""Statements over many rows at once.

`executemany` gives up the GIL after every row, and then waits for it while an event loop is busy.
"""

import itertools
from collections.abc import Sequence
from typing import Any

from .engine import Transaction

_ROWS = 64


def for_rows(tx: Transaction, sql: str, row: str, rows: Sequence[Sequence[Any]]) -> list[Any]:
    """Run `sql` with its `{}` as a list of `row`, a few rows at a time, and gather the results."""
    results = []
    for start in range(0, len(rows), _ROWS):
        some = rows[start : start + _ROWS]
        cursor = tx.execute(sql.format(", ".join([row] * len(some))), [*itertools.chain(*some)])
        if sql.startswith("SELECT"):
            results += cursor.fetchall()
    return results
