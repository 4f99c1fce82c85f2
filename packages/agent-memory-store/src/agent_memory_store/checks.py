"""What `agent-memory doctor` can find wrong with the store."""

import json
from collections.abc import Iterator

from agent_memory import Database, Index, Transaction

from .items.table import NOT_INDEXED
from .transfer import sqlite_store


def problems(tx: Transaction, db: Database, index: Index) -> Iterator[str]:
    if sqlite_store.present(tx, db):
        yield (
            "The table `store` of LangGraph's own store is in this database, where no search or "
            "export sees it. Import its items with `agent-memory store import`, then run: "
            "DROP TABLE IF EXISTS store_vectors; DROP TABLE store"
        )
    indexed = damaged = 0
    for fields, value in tx.execute("SELECT index_fields, value FROM long_term_memory"):
        indexed += fields != NOT_INDEXED
        try:
            damaged += not isinstance(json.loads(value), dict)
        except ValueError:
            damaged += 1
    if damaged:
        yield (
            f"{damaged:,} of the store's items hold no JSON object. "
            "Put or delete them again, or restore a backup."
        )
    if indexed != (documents := index.count(tx)):
        yield (
            f"The store has {indexed:,} searchable items but {documents:,} search documents: its "
            "tables were changed from outside. Put or delete those items, or restore a backup."
        )
