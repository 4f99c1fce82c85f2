"""Which items are a user's, also once the setting `user_namespaces` has changed.

Each row names its user. The database also remembers the patterns it was last given, so that a
process without the setting, such as the command, agrees with the application.
"""

import contextlib
from collections.abc import Iterator, Sequence

from agent_memory import Database, Index, Transaction, UserErased

from ..namespaces import Owners, namespace_of, past
from ..settings import DEFAULT_USER_NAMESPACES, StoreSettings
from .table import Address


def settle(db: Database, index: Index, settings: StoreSettings) -> Owners:
    """The owners for this process, after applying a changed setting to the stored items."""
    given, rows = _given(settings), db.read(_rows)
    recorded = [pattern for pattern in rows if pattern]
    owners = Owners([*recorded, *DEFAULT_USER_NAMESPACES] if given is None else given)

    def adopt(tx: Transaction) -> None:
        _record(tx, _recorded(tx) if given is None else given)
        _give(tx, db, index, owners)

    if rows != (recorded if given is None else given):
        db.write(adopt)
    return owners


def in_force(tx: Transaction, settings: StoreSettings) -> Owners:
    """This process's patterns together with any that another process has recorded since."""
    patterns = _given(settings)
    return Owners([*_recorded(tx), *(DEFAULT_USER_NAMESPACES if patterns is None else patterns)])


def owned(tx: Transaction, owners: Owners, user_id: str) -> list[Address]:
    """A user's items, with those that a process wrote before it knew of a new pattern."""
    named = tx.execute("SELECT namespace, key FROM long_term_memory WHERE user_id = ?", (user_id,))
    found = set(named.fetchall())
    for path, key, recorded in _under(tx, owners.prefixes(user_id)):
        if recorded is None and owners.of(namespace_of(path), key) == user_id:
            found.add((path, key))
    return sorted(found)


def _given(settings: StoreSettings) -> list[str] | None:
    is_set = "user_namespaces" in settings.model_fields_set
    return list(dict.fromkeys(settings.user_namespaces)) if is_set else None


def _rows(tx: Transaction) -> list[str]:
    """An empty pattern is a migration's request to apply the patterns again."""
    rows = tx.execute("SELECT pattern FROM store_user_namespaces ORDER BY precedence")
    return [pattern for (pattern,) in rows]


def _recorded(tx: Transaction) -> list[str]:
    return [pattern for pattern in _rows(tx) if pattern]


def _record(tx: Transaction, patterns: Sequence[str]) -> None:
    tx.execute("DELETE FROM store_user_namespaces")
    tx.executemany(
        "INSERT INTO store_user_namespaces (precedence, pattern) VALUES (?, ?)",
        list(enumerate(patterns)),
    )


def _give(tx: Transaction, db: Database, index: Index, owners: Owners) -> None:
    """Give the items under the patterns to their users. Other items keep theirs."""
    changes = [
        (owner, path, key)
        for path, key, recorded in _under(tx, owners.prefixes())
        if (owner := owners.of(namespace_of(path), key)) not in (None, recorded)
    ]
    tx.executemany(
        "UPDATE long_term_memory SET user_id = ? WHERE namespace = ? AND key = ?", changes
    )
    for owner, path, key in changes:
        index.assign(tx, path, key, owner)
    for owner in filter(None, {change[0] for change in changes}):
        # A new setting deletes nothing: an erased user's items wait for the next `erase_user`.
        with contextlib.suppress(UserErased):
            db.admit(tx, owner)


def _under(tx: Transaction, prefixes: set[str]) -> Iterator[tuple[str, str, str | None]]:
    for prefix in [""] if "" in prefixes else prefixes:
        yield from tx.execute(
            "SELECT namespace, key, user_id FROM long_term_memory"
            " WHERE namespace >= ? AND namespace < ?",
            (prefix, past(prefix)),
        )
