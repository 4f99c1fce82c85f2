"""What `agent-memory doctor` can find wrong with the store."""

import json
from collections import Counter
from collections.abc import Iterator

from agent_memory import CheckWarning, Database, Index, Transaction

from .items.table import NOT_INDEXED
from .namespaces import USER_ID, USUAL_PATTERNS, Owners, from_label, namespace_of
from .transfer import sqlite_store

_MOST_WARNINGS = 10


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


def unerased(tx: Transaction, db: Database, owners: Owners) -> Iterator[CheckWarning]:
    """Namespaces that hold a known user's id, but that erasing this user would leave."""
    doubtful = []
    for path, user_id, count in tx.execute(
        "SELECT namespace, user_id, COUNT(*) FROM long_term_memory GROUP BY namespace, user_id"
    ):
        namespace = namespace_of(path)
        pattern = "/".join(owners.pattern(namespace) or ())
        if pattern in USUAL_PATTERNS or not (pattern or user_id):
            doubtful.append((list(map(from_label, namespace)), owners.of(namespace, ""), count))
    known = db.known_users(tx, {label for labels, _, _ in doubtful for label in labels})
    found: Counter[str] = Counter()
    for labels, owner, count in doubtful:
        places = [place for place, label in enumerate(labels) if label in known and label != owner]
        if places:
            found[_pattern_for(labels, places[-1])] += count
    for pattern, count in found.most_common(_MOST_WARNINGS):
        yield CheckWarning(
            f"{count:,} of the store's items have a user's id in their namespace, but erase_user "
            f"and export_user leave them out. If they are that user's, put {pattern!r} first in "
            "the setting store.user_namespaces."
        )


def _pattern_for(labels: list[str], place: int) -> str:
    if place == 0:
        return "/".join([USER_ID, *labels[1:2]])
    return "/".join([labels[0], *["*"] * (place - 1), USER_ID])
