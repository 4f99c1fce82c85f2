"""The hooks of the plugin."""

from datetime import datetime
from typing import Any

import click

from agent_memory import Database, MemoryPlugin, Migration, Text, Transaction, hookimpl
from agent_memory.limits import parsed

from . import checks, schema
from .memories import retention
from .prompt import context
from .service import UserMemoryService
from .settings import UserMemorySettings
from .transfer import user_export


class UserMemoryPlugin(MemoryPlugin):
    """What an agent knows about each user. `UserMemory` is the way in."""

    name = "user_memory"
    version = "0.1.0"
    description = "Memories, profile, preferences and past sessions of each user"
    tables = schema.TABLES
    Settings = UserMemorySettings
    sweep_batch = retention.SWEEP_BATCH

    service: UserMemoryService

    @hookimpl
    def memory_migrations(self) -> list[Migration]:
        return schema.MIGRATIONS

    @hookimpl
    def memory_setup(self, db: Database, settings: UserMemorySettings) -> UserMemoryService:
        return UserMemoryService(db, settings)

    @hookimpl
    def memory_health(self, tx: Transaction) -> dict[str, int]:
        return checks.counts(tx)

    @hookimpl
    def memory_check(self, tx: Transaction) -> list[str]:
        return checks.problems(tx, self.service)

    @hookimpl
    def memory_context(self, tx: Transaction, user_id: str, query: Text, budget_tokens: int) -> str:
        chosen = self.service.chosen(tx, user_id)
        return context.build(tx, self.service.memory_index, user_id, chosen, query, budget_tokens)

    @hookimpl
    def memory_export(self, tx: Transaction, user_id: str) -> dict[str, Any] | None:
        return user_export.export(tx, self.service, user_id)

    @hookimpl
    def memory_import(self, tx: Transaction, user_id: str, data: Any) -> None:
        bundle = parsed(user_export.Bundle, data, self.name)
        texts = self.service.memory_index.prepare_many(user_export.searchable(bundle))
        user_export.store(tx, self.service, user_id, bundle, texts)

    @hookimpl
    def memory_erase(self, tx: Transaction, user_id: str) -> int:
        self.service.accesses.drop(user_id)
        return sum(
            tx.execute(f"DELETE FROM {table} WHERE user_id = ?", (user_id,)).rowcount
            for table in reversed(self.tables)
        )

    @hookimpl
    def memory_sweep(self, tx: Transaction, now: datetime) -> int:
        return retention.sweep(tx, self.service.memory_index, self.service.settings, now)

    @hookimpl
    def memory_commands(self, cli: click.Group) -> None:
        from .api.commands import keys, serve
        from .commands.chat import chat
        from .commands.memories import memories
        from .demo import demo

        for command in (demo, chat, memories, keys, serve):
            cli.add_command(command)
