"""Finding items by the exact text of their key or value, with no index."""

import json

from langgraph.store.base import Item

from agent_memory import Transaction, clock
from agent_memory.phrases import Phrase

from ..namespaces import namespace_of, past
from . import table

_BATCH = 500


def holding(tx: Transaction, path: str, phrase: Phrase, limit: int) -> list[Item]:
    """The first items at or under `path` that hold the phrase, by namespace and key."""
    now = clock.now_micros()
    found: list[table.Address] = []
    rest = f"AND namespace < ? AND {table.LIVE} ORDER BY namespace, key LIMIT {_BATCH}"
    after, sign = (path, ""), ">="
    while len(found) < limit:
        rows = tx.execute(
            "SELECT namespace, key, value FROM long_term_memory"
            f" WHERE (namespace, key) {sign} (?, ?) {rest}",
            (*after, past(path), now),
        ).fetchall()
        found += [(at, key) for at, key, value in rows if phrase.is_in(_text(key, value))]
        if len(rows) < _BATCH:
            break
        after, sign = rows[-1][:2], ">"
    return [_item(row) for _, row in sorted(table.fetch(tx, found[:limit], now).items())]


def _text(key: str, value: str) -> str:
    """People type a quotation mark or a new line as it reads, not as JSON writes it."""
    readable = value.replace("\\n", " ").replace('\\"', '"') if "\\" in value else ""
    return f"{key}\0{value}\0{readable}"


def _item(row: table.Row) -> Item:
    return Item(
        namespace=namespace_of(row.path),
        key=row.key,
        value=json.loads(row.value),
        created_at=clock.moment(row.created_at),
        updated_at=clock.moment(row.updated_at),
    )
