"""Finding items by the exact text of their key or value."""

import json
import re
from itertools import islice

from langgraph.store.base import Item

from agent_memory import Transaction, clock
from agent_memory.phrases import Phrase

from ..namespaces import past
from . import table

_ESCAPE = re.compile(r'\\[\\"nrt]')


def holding(tx: Transaction, dialect: str, path: str, phrase: Phrase, limit: int) -> list[Item]:
    """The first items at or under `path` that hold the phrase, by namespace and key."""
    where, params = phrase.narrowing(dialect, "key", "value")
    rows = tx.execute(
        f"SELECT {table.COLUMNS} FROM long_term_memory"
        f" WHERE namespace >= ? AND namespace < ? AND {table.LIVE} AND {where}"
        " ORDER BY namespace, key",
        (path, past(path), clock.now_micros(), *params),
    )
    found = (row for row in map(table.Row._make, rows) if phrase.is_in(_text(row.key, row.value)))
    return [row.as_item(Item) for row in islice(found, limit)]


def _text(key: str, value: str) -> str:
    """People type a quotation mark, a backslash or a new line as it reads, not as in JSON."""
    readable = (
        _ESCAPE.sub(lambda found: json.loads(f'"{found[0]}"'), value) if "\\" in value else ""
    )
    return f"{key}\0{value}\0{readable}"
