"""The hooks."""

from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from agent_memory import Database, MemoryPlugin, Migration, Text, Transaction, hookimpl

from . import commands, portable, prompt, schema, table
from .service import SqlPatterns
from .settings import Settings
from .tools import tools

if TYPE_CHECKING:
    from agent_memory.http import Routes

_SWEEP_BATCH = 200


class SqlPatternsPlugin(MemoryPlugin):
    """Query patterns for a text-to-SQL agent. Its service is `SqlPatterns`."""

    name = "sql_patterns"
    version = "0.1.0"
    description = "Each user's questions, with the SQL that answered them"
    tables = schema.TABLES
    Settings = Settings
    sweep_batch = _SWEEP_BATCH

    @hookimpl
    def memory_migrations(self) -> list[Migration]:
        return schema.MIGRATIONS

    @hookimpl
    def memory_setup(self, db: Database) -> SqlPatterns:
        self._index = db.index(self.name)
        return SqlPatterns(db, self._index, self.settings)

    @hookimpl
    def memory_health(self, tx: Transaction) -> dict[str, int]:
        return table.counts(tx)

    @hookimpl
    def memory_context(
        self, tx: Transaction, user_id: str, query: Text, budget_tokens: int
    ) -> str | None:
        found = table.nearest(tx, self._index, user_id, query, self.settings.patterns_in_prompt)
        return prompt.section(found, budget_tokens)

    @hookimpl
    def memory_export(self, tx: Transaction, user_id: str) -> Any:
        return portable.dump(table.of_user(tx, user_id))

    @hookimpl
    def memory_import(self, tx: Transaction, user_id: str, data: object) -> None:
        for pattern in reversed(portable.load(data)):
            known = table.get(tx, user_id, pattern.id)
            if known is None or known.last_used < pattern.last_used:
                table.put(tx, self._index, user_id, pattern, self._index.prepare(pattern.question))

    @hookimpl
    def memory_erase(self, tx: Transaction, user_id: str) -> int:
        return table.erase(tx, user_id)

    @hookimpl
    def memory_sweep(self, tx: Transaction, now: datetime) -> int:
        if self.settings.ttl_days is None:
            return 0
        cutoff = now.timestamp() - self.settings.ttl_days * 86_400
        return table.delete(tx, self._index, table.unused_since(tx, cutoff, _SWEEP_BATCH))

    @hookimpl
    def memory_tools(self) -> list[Callable[..., Any]]:
        return tools(self.service)

    @hookimpl
    def memory_routes(self, routes: "Routes") -> None:
        from .routes import add_routes

        add_routes(routes, self.service)

    @hookimpl
    def memory_commands(self, cli: click.Group) -> None:
        cli.add_command(commands.group)
