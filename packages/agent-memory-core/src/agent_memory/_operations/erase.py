"""Erasing a user or a thread: first the rows, in one transaction, and then the bytes."""

import time
from collections.abc import Collection, Mapping
from typing import TypeVar

from .._db import api_keys, erased_records, erased_threads, users
from .._db.events import Event
from .._errors import ErasePending, IncompleteErase
from .._plugins import listeners
from .._plugins.base import MemoryPlugin
from .._plugins.registry import Registry
from .._plugins.table_owners import Reach, holders, reach
from .._search import documents
from ..engine import Transaction
from ..telemetry import span
from .scrub import about_to_request, finish_scrub, scrubbing_what_changes

Counts = TypeVar("Counts", bound=dict[str, int])


class ErasedThread(dict[str, int]):
    """How many records were deleted from each plugin."""

    repeated_in: tuple[str, ...] = ()
    """The other threads whose state may still repeat the erased text, as in a reply."""


def erase_user(
    registry: Registry, user_id: str, *, scrub: bool, skip: Collection[str]
) -> dict[str, int]:
    db, began = registry.db, time.monotonic()
    with span("delete_memory", "erase_user") as measured:
        with about_to_request(db):
            found = erasers(registry, "memory_erase", skip)

            def erase(tx: Transaction) -> dict[str, int]:
                _require_no_newcomer(registry, found, tx)
                # One who ever wrote has bytes to scrub: their id, and what they deleted earlier.
                has_written = users.bar(tx, user_id)
                db.announce(tx, Event("user_erased", user_id, user_id))
                with scrubbing_what_changes(db, tx, always=has_written):
                    return erase_rows(registry, found.plugins, tx, user_id)

            counts = db.write_erasure(erase, user_id)
        measured["records"] = sum(counts.values())
        return _finish(registry, "user", counts, began, scrub=scrub)


def erase_thread(
    registry: Registry, thread_id: str, user_id: str | None, *, scrub: bool, skip: Collection[str]
) -> ErasedThread:
    db, began = registry.db, time.monotonic()
    with span("delete_memory", "erase_thread") as measured:
        with about_to_request(db):
            found = erasers(registry, "memory_erase_thread", skip)
            prepared = db.read(lambda tx: _prepared(registry, found, tx, thread_id, user_id))

            def erase(tx: Transaction) -> ErasedThread:
                _require_no_newcomer(registry, found, tx)
                erased_threads.record(tx, thread_id, user_id)
                with scrubbing_what_changes(db, tx):
                    return erase_thread_rows(registry, prepared, tx, thread_id, user_id)

            counts = db.write(erase, subject=thread_id, exclusive=True)
        measured["records"] = sum(counts.values())
        return _finish(registry, "thread", counts, began, scrub=scrub)


def _prepared(
    registry: Registry, found: Reach, tx: Transaction, thread_id: str, user_id: str | None
) -> dict[MemoryPlugin, object]:
    where = {"tx": tx, "thread_id": thread_id, "user_id": user_id}
    return {p: registry.call(p, "memory_prepare_erase_thread", **where) for p in found.plugins}


def erasers(registry: Registry, hook: str, skip: Collection[str]) -> Reach:
    """The plugins that have this hook, provided that no data is out of their reach.

    Each must be able to erase a user. One that works and lacks another hook has no such data.
    """
    found = reach(registry, hook, skip, optional=hook != "memory_erase")
    if found.obstacles:
        raise IncompleteErase(f"Nothing was erased: {found.advice('leave its data in place')}")
    return found


def erase_rows(
    registry: Registry, plugins: list[MemoryPlugin], tx: Transaction, user_id: str
) -> dict[str, int]:
    counts = {
        plugin.name: registry.call(plugin, "memory_erase", tx=tx, user_id=user_id) or 0
        for plugin in plugins
    }
    documents.erase(tx, user_id)
    erased_threads.drop_user(tx, user_id)
    erased_records.drop_user(tx, user_id)
    api_keys.erase_user(tx, user_id)
    return counts


def erase_thread_rows(
    registry: Registry,
    prepared: Mapping[MemoryPlugin, object],
    tx: Transaction,
    thread_id: str,
    user_id: str | None,
) -> ErasedThread:
    repeated_in: set[str] = set()
    where = {"tx": tx, "thread_id": thread_id, "user_id": user_id, "repeated_in": repeated_in}
    with listeners.erasing() as told:
        counts = {
            plugin.name: registry.call(plugin, "memory_erase_thread", **where, prepared=own) or 0
            for plugin, own in prepared.items()
        }
        # Only the checkpointer knows whose a thread is. Unless it has spoken, one user's erasure
        # must not pass for the end of a thread that may be another's.
        if not told and user_id is None:
            registry.db.thread_deleted(tx, thread_id, None)
        elif not told and any(counts.values()):
            registry.db.announce(tx, Event("thread_deleted", user_id, thread_id))
    erased = ErasedThread(counts)
    erased.repeated_in = tuple(sorted(repeated_in - {thread_id}))
    return erased


def _require_no_newcomer(registry: Registry, found: Reach, tx: Transaction) -> None:
    if added := holders(registry, tx) - found.considered:
        raise IncompleteErase(
            f"Nothing was erased: the plugin {min(added)!r} has just added tables. Try again."
        )


def _finish(registry: Registry, what: str, counts: Counts, began: float, *, scrub: bool) -> Counts:
    registry.db.read(registry.db.catalog.forget)
    if scrub and (obstacle := finish_scrub(registry.db, time.monotonic() - began)):
        raise ErasePending(
            f"The {what}'s rows are gone, but their bytes are still in the file. {obstacle} "
            "The next sweep will finish the scrub; to run one now: agent-memory sweep",
            counts,
        )
    return counts
