"""The store's hooks. What needs LangGraph is imported when a hook first runs."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Any

from agent_memory import (
    Database,
    Index,
    MemoryPlugin,
    Migration,
    Transaction,
    __version__,
    clock,
    hookimpl,
)

from . import checks, schema
from .cache import table as cache
from .items import ownership, retention
from .items import table as items
from .settings import StoreSettings
from .transfer import sqlite_store

if TYPE_CHECKING:
    import click

    from .store import Store


class StorePlugin(MemoryPlugin):
    """Gives `AgentMemory.store`."""

    name = "store"
    version = __version__
    description = "A long-term store that searches, expires and serves as a cache"
    tables = schema.TABLES
    Settings = StoreSettings
    sweep_batch: int = 1000

    _db: Database
    _index: Index

    @hookimpl
    def memory_migrations(self) -> list[Migration]:
        return schema.MIGRATIONS

    @hookimpl
    def memory_setup(self, db: Database, settings: StoreSettings) -> Store:
        from .batch.plan import Planner
        from .batch.run import Tables
        from .store import Store

        self._db, self._index = (
            db,
            db.index(schema.INDEX, embed=settings.embed, texts=items.texts_of),
        )
        planner = Planner(settings, ownership.settle(db, self._index, settings))
        return Store(Tables(db, self._index, planner, settings.max_items_per_namespace))

    @hookimpl
    def memory_embedder(self, name: str) -> object:
        from langchain.embeddings import init_embeddings

        try:
            return init_embeddings(name) if ":" in name else None
        except ValueError as error:
            if "is not supported" in str(error):
                return None  # Another plugin may know this provider.
            raise

    @hookimpl
    def memory_health(self, tx: Transaction) -> dict[str, int]:
        now = clock.now_micros()
        return {"records_count": items.count(tx, now), "cached_results_count": cache.count(tx, now)}

    @hookimpl
    def memory_check(self, tx: Transaction) -> list[str]:
        owners = ownership.in_force(tx, self.settings)
        return [*checks.problems(tx, self._db, self._index), *checks.unerased(tx, self._db, owners)]

    @hookimpl
    def memory_export(self, tx: Transaction, user_id: str) -> dict[str, Any]:
        from .transfer.user_export import export

        return export(tx, ownership.in_force(tx, self.settings), user_id)

    @hookimpl
    def memory_import(self, tx: Transaction, user_id: str, data: Any) -> None:
        from .transfer.user_export import import_

        import_(tx, self._index, self.settings, user_id, data)

    @hookimpl
    def memory_erase(self, tx: Transaction, user_id: str) -> int:
        from .transfer.user_export import erase

        owners = ownership.in_force(tx, self.settings)
        count = erase(tx, self._index, owners, user_id)
        return count + sqlite_store.erase(tx, self._db, owners, user_id)

    @hookimpl
    def memory_erase_thread(self, tx: Transaction, thread_id: str, user_id: str | None) -> int:
        return cache.erase_thread(tx, thread_id, user_id)

    @hookimpl
    def memory_sweep(self, tx: Transaction, now: datetime) -> int:
        moment = clock.micros(now)
        expired = retention.sweep(tx, self._index, moment, self.sweep_batch)
        return expired + cache.sweep(tx, moment, self.sweep_batch)

    @hookimpl
    def memory_commands(self, cli: click.Group) -> None:
        from .commands import store

        cli.add_command(store)
