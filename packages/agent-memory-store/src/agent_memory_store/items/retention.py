"""How items go by themselves: by expiry, which a read puts off, and by eviction."""

from collections.abc import Iterable, Sequence

from agent_memory import Index, Transaction

from ..namespaces import USERS, path_of
from . import table as items
from .table import Row

Use = tuple[int, int | None, str, str, int]
"""The parameters of `record_uses` for one item."""

_SLACK = 1000
"""A read renews a TTL only once a thousandth of it has passed, so most reads write nothing."""

_ONE_ITEM_PER_USER = path_of(USERS)


def uses(rows: Iterable[Row], now: int, *, refresh: bool, capped: bool) -> list[Use]:
    """What reading these rows has to record."""
    found = []
    for row in rows:
        renewed = None
        if refresh and row.ttl and now + row.ttl - (row.expires_at or 0) > row.ttl // _SLACK:
            renewed = now + row.ttl
        if renewed or capped:
            found.append((now, renewed, row.path, row.key, row.updated_at))
    return found


def record_uses(tx: Transaction, read: Sequence[Use]) -> None:
    # An item that was put again since the read has a TTL of its own.
    tx.executemany(
        "UPDATE long_term_memory SET used_at = ?, expires_at = COALESCE(?, expires_at)"
        " WHERE namespace = ? AND key = ? AND updated_at = ?",
        read,
    )


def evict(tx: Transaction, index: Index, path: str, cap: int, now: int) -> int:
    """Bring a namespace down to `cap` items, and count the live ones that had to go."""
    if path == _ONE_ITEM_PER_USER:
        return 0  # One user's item would push out another's.
    (size,) = tx.execute(
        "SELECT COUNT(*) FROM long_term_memory WHERE namespace = ?", (path,)
    ).fetchone()
    if size <= cap:
        return 0
    victims = tx.execute(
        f"SELECT key, CASE WHEN {items.LIVE} THEN 1 ELSE 0 END AS live FROM long_term_memory"
        " WHERE namespace = ? ORDER BY live, used_at, key LIMIT ?",
        (now, path, size - cap),
    ).fetchall()
    items.delete(tx, index, [(path, key) for key, _ in victims])
    return sum(live for _, live in victims)


def sweep(tx: Transaction, index: Index, now: int, limit: int) -> int:
    expired = tx.execute(
        "SELECT namespace, key FROM long_term_memory WHERE expires_at <= ? LIMIT ?", (now, limit)
    ).fetchall()
    return items.delete(tx, index, expired)
