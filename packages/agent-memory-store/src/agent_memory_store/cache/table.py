"""The rows of `store_cache`: results of tools and nodes, each for one user or for none."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agent_memory import Transaction
from agent_memory.sql import marks

from ..items.table import LIVE

_COLUMNS = "user_id, kind, namespace, key, expires_at, encoding, data"

IMPORTED = "imported "
"""In front of the encoding of an entry from a file. Such an entry is never loaded, since a
serializer builds whatever class its bytes name. It is kept only to be exported again."""


class Entry(NamedTuple):
    user_id: str | None
    kind: str
    namespace: str
    """A JSON list of labels."""
    key: str
    expires_at: int | None
    encoding: str
    data: bytes


def fetch(
    tx: Transaction, user_id: str | None, kind: str, namespace: str, key: str, now: int
) -> tuple[str, bytes] | None:
    row: tuple[str, bytes] | None = tx.execute(
        f"SELECT encoding, data FROM store_cache WHERE digest = ? AND {LIVE}",
        (_digest(user_id, kind, namespace, key), now),
    ).fetchone()
    return None if row is None or row[0].startswith(IMPORTED) else row


def put(tx: Transaction, entries: Iterable[Entry], thread_id: str | None = None) -> None:
    tx.executemany(
        f"INSERT INTO store_cache (digest, thread_id, {_COLUMNS})"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (digest) DO UPDATE SET expires_at = excluded.expires_at,"
        " thread_id = excluded.thread_id, encoding = excluded.encoding, data = excluded.data",
        [(_digest(*entry[:4]), thread_id, *entry) for entry in entries],
    )


def clear(tx: Transaction, kind: str, namespaces: Sequence[str] | None) -> None:
    if namespaces is None:
        tx.execute("DELETE FROM store_cache WHERE kind = ?", (kind,))
    elif namespaces:
        tx.execute(
            f"DELETE FROM store_cache WHERE kind = ? AND namespace IN ({marks(namespaces)})",
            (kind, *namespaces),
        )


def of_user(tx: Transaction, user_id: str, now: int) -> list[Entry]:
    rows = tx.execute(
        f"SELECT {_COLUMNS} FROM store_cache WHERE user_id = ? AND {LIVE}"
        " ORDER BY kind, namespace, key",
        (user_id, now),
    )
    return [Entry._make(row) for row in rows]


def erase(tx: Transaction, user_id: str) -> int:
    # A run that named no user may still have been about this one, and a cache can be refilled.
    tx.execute("DELETE FROM store_cache WHERE user_id IS NULL")
    return tx.execute("DELETE FROM store_cache WHERE user_id = ?", (user_id,)).rowcount


def erase_thread(tx: Transaction, thread_id: str, user_id: str | None) -> int:
    """An entry of which the thread is not known may be of this one, and a cache can be refilled."""
    whose, params = ("1 = 1", []) if user_id is None else ("user_id = ?", [user_id])
    tx.execute(f"DELETE FROM store_cache WHERE thread_id IS NULL AND {whose}", params)
    sql = f"DELETE FROM store_cache WHERE thread_id = ? AND {whose}"
    return tx.execute(sql, [thread_id, *params]).rowcount


def sweep(tx: Transaction, now: int, limit: int) -> int:
    return tx.execute(
        "DELETE FROM store_cache WHERE digest IN"
        " (SELECT digest FROM store_cache WHERE expires_at <= ? LIMIT ?)",
        (now, limit),
    ).rowcount


def count(tx: Transaction, now: int) -> int:
    total: int = tx.execute(f"SELECT COUNT(*) FROM store_cache WHERE {LIVE}", (now,)).fetchone()[0]
    return total


def _digest(*identity: str | None) -> bytes:
    return hashlib.sha256(json.dumps(identity).encode()).digest()
