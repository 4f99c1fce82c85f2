"""What plugins erased of users who stay: the table `memory_erased_records`."""

from collections.abc import Iterable

from .. import clock
from ..engine import Transaction
from ..sql import for_rows
from . import users

Key = tuple[str, bytes, str]
"""The plugin, the hash of the user's id, and the plugin's note."""


def note_erased(tx: Transaction, plugin: str, user_id: str, notes: Iterable[str]) -> None:
    """Have a restore of any earlier backup give these notes to the plugin's `memory_erase_again`.

    They stay until the user is erased, so they must name records and hold none of their text.
    """
    whose, now = users.digest(user_id), clock.now_micros()
    record(tx, {(plugin, whose, note): now for note in notes})


def record(tx: Transaction, times: dict[Key, int]) -> None:
    for_rows(
        tx,
        "INSERT INTO memory_erased_records (plugin, user_digest, note, erased_at) VALUES {}"
        " ON CONFLICT (user_digest, plugin, note) DO UPDATE SET erased_at = excluded.erased_at",
        "(?, ?, ?, ?)",
        [(*key, at) for key, at in sorted(times.items())],
    )


def drop_user(tx: Transaction, user_id: str) -> None:
    tx.execute("DELETE FROM memory_erased_records WHERE user_digest = ?", (users.digest(user_id),))
