"""Taking keys of the HTTP API away, in a way that a restore cannot undo."""

from collections.abc import Iterable

from ..engine import Transaction


def revoke(tx: Transaction, digests: Iterable[bytes]) -> None:
    rows = [(digest,) for digest in digests]
    tx.executemany("DELETE FROM user_api_keys WHERE digest = ?", rows)
    tx.executemany(
        "INSERT INTO memory_revoked_keys (digest) VALUES (?) ON CONFLICT (digest) DO NOTHING", rows
    )


def erase_user(tx: Transaction, user_id: str) -> None:
    """A restore erases the user again, so these need no record."""
    tx.execute("DELETE FROM user_api_keys WHERE user_id = ?", (user_id,))
