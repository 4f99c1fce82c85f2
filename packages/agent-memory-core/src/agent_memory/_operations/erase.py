"""Erasing a user: first the rows, in one transaction, and then the bytes."""

import secrets
from collections.abc import Collection

from .._db import erased_threads, users
from .._db.database import RootDatabase
from .._errors import ErasePending, IncompleteErase, StorageError
from .._plugins.base import MemoryPlugin
from .._plugins.registry import Registry
from .._plugins.table_owners import holders, reach
from .._search import documents
from ..engine import Transaction


def erase_user(
    registry: Registry, user_id: str, *, scrub: bool, skip: Collection[str]
) -> dict[str, int]:
    plugins = erasers(registry, skip)
    covered = {*skip, *(plugin.name for plugin in plugins)}

    def erase(tx: Transaction) -> dict[str, int]:
        if added := holders(registry, tx) - covered:
            raise IncompleteErase(
                f"Nothing was erased: the plugin {min(added)!r} has just added tables. Try again."
            )
        users.bar(tx, user_id)
        return erase_rows(registry, plugins, tx, user_id)

    counts = registry.db.write_erasure(erase, user_id)
    registry.db.catalog.forget()
    if scrub and (obstacle := finish_scrub(registry.db)):
        raise ErasePending(
            f"The user's rows are gone, but their bytes are still in the file. {obstacle} "
            "The next sweep will finish the scrub; to run one now: agent-memory sweep",
            counts,
        )
    return counts


def erase_thread(
    registry: Registry, thread_id: str, user_id: str | None, *, scrub: bool
) -> dict[str, int]:
    plugins = reach(registry, "memory_erase_thread").plugins

    def erase(tx: Transaction) -> dict[str, int]:
        erased_threads.record(tx, thread_id, user_id)
        request_scrub(tx)
        where = {"tx": tx, "thread_id": thread_id, "user_id": user_id}
        return {p.name: registry.call(p, "memory_erase_thread", **where) or 0 for p in plugins}

    counts = registry.db.write(erase, subject=thread_id, exclusive=True)
    registry.db.catalog.forget()
    if scrub and (obstacle := finish_scrub(registry.db)):
        raise ErasePending(obstacle, counts)
    return counts


def erasers(registry: Registry, skip: Collection[str]) -> list[MemoryPlugin]:
    """The plugins to erase from, provided that no data is out of their reach."""
    found = reach(registry, "memory_erase", skip)
    if found.obstacles:
        causes = "; ".join(f"{name!r}, which {why}" for name, why in found.obstacles.items())
        raise IncompleteErase(
            f"Nothing was erased: the database holds tables of the plugin {causes}. Install or "
            f"mend it, or leave its data in place with skip={list(found.obstacles)!r} (--skip)."
        )
    return found.plugins


def erase_rows(
    registry: Registry, plugins: list[MemoryPlugin], tx: Transaction, user_id: str
) -> dict[str, int]:
    counts = {
        plugin.name: registry.call(plugin, "memory_erase", tx=tx, user_id=user_id) or 0
        for plugin in plugins
    }
    documents.erase(tx, user_id)
    tx.execute("DELETE FROM user_api_keys WHERE user_id = ?", (user_id,))
    request_scrub(tx)
    return counts


def request_scrub(tx: Transaction) -> None:
    tx.execute("INSERT INTO memory_scrubs (token) VALUES (?)", (secrets.token_hex(8),))


def pending_scrubs(tx: Transaction) -> list[tuple[str]]:
    return tx.execute("SELECT token FROM memory_scrubs").fetchall()


def finish_scrub(db: RootDatabase) -> str | None:
    """Scrub, if an erasure waits for that. Returns what stood in the way, if anything did."""
    # Only the requests seen before the scrub began are met by it.
    tokens = db.read(pending_scrubs)
    if not tokens:
        return None
    try:
        if not db.engine.scrub():
            return "A reader holds an old snapshot open."
        db.write(lambda tx: tx.executemany("DELETE FROM memory_scrubs WHERE token = ?", tokens))
    except StorageError as error:
        return str(error)
    return None
