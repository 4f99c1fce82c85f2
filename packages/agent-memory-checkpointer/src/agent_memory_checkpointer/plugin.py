"""The plugin's hooks. Those that need LangGraph import it when they are called."""

from __future__ import annotations

from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from agent_memory import (
    AgentMemory,
    Database,
    MemoryPlugin,
    Migration,
    Transaction,
    __version__,
    hookimpl,
)

from . import checks, hookspecs, schema
from .settings import CheckpointerSettings
from .tables import holds, threads

if TYPE_CHECKING:
    import click

    from .saver import Checkpointer

_SWEEP_BATCH = 20


class CheckpointerPlugin(MemoryPlugin):
    """Conversation state. Its service is the `Checkpointer`."""

    name = "checkpointer"
    version = __version__
    description = "Conversation state: a compact LangGraph saver that keeps users apart"
    tables = schema.TABLES
    Settings = CheckpointerSettings
    sweep_batch = _SWEEP_BATCH

    @hookimpl
    def memory_migrations(self) -> list[Migration]:
        return schema.MIGRATIONS

    @hookimpl
    def memory_hookspecs(self) -> object:
        return hookspecs

    @hookimpl
    def memory_setup(
        self, db: Database, settings: CheckpointerSettings, memory: AgentMemory
    ) -> Checkpointer:
        from .saver import Checkpointer

        return Checkpointer(db, settings, memory.plugins)

    @hookimpl
    def memory_health(self, tx: Transaction) -> dict[str, int]:
        (count,) = tx.execute("SELECT COUNT(*) FROM checkpoint_threads").fetchone()
        return {"threads_count": count}

    @hookimpl
    def memory_check(self, tx: Transaction) -> list[str]:
        return list(checks.problems(tx))

    @hookimpl
    def memory_export(self, tx: Transaction, user_id: str) -> dict[str, Any]:
        from .transfer.user_export import export_user

        return export_user(tx, user_id)

    @hookimpl
    def memory_import(self, tx: Transaction, user_id: str, data: dict[str, Any]) -> None:
        from .transfer.safe_types import SafeTypes
        from .transfer.user_export import import_user

        safe = SafeTypes(self.service.operations.packer, self.settings.import_types)
        import_user(tx, user_id, data, safe)

    @hookimpl
    def memory_erase(self, tx: Transaction, user_id: str) -> int:
        return threads.erase_user(tx, user_id)

    @hookimpl
    def memory_erase_thread(self, tx: Transaction, thread_id: str, user_id: str | None) -> int:
        erased: int = self.service.operations.erase(tx, thread_id, user_id)
        return erased

    @hookimpl
    def memory_sweep(self, tx: Transaction, now: datetime) -> int:
        from .retention import expire
        from .stops import note_finished

        count = 0
        if days := self.settings.ttl_days:
            prune = self.settings.ttl_strategy == "keep_latest"
            opener = partial(self.service.operations.open, tx) if prune else None
            count = expire(tx, now.timestamp(), days * 86400, _SWEEP_BATCH, opener)
        if count < _SWEEP_BATCH:
            threads.adopt_strays(tx)
            holds.drop_abandoned(tx)
            note_finished(tx, self.service.serde)
        return count

    @hookimpl
    def memory_commands(self, cli: click.Group) -> None:
        from .commands import threads_group

        cli.add_command(threads_group)
