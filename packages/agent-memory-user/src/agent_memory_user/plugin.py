"""The hooks of the plugin."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

from agent_memory import (
    AgentMemory,
    Database,
    MemoryPlugin,
    Migration,
    Text,
    Transaction,
    __version__,
    blocking,
    hookimpl,
)
from agent_memory.limits import parsed

from . import checks, hookspecs, learning, prompt, schema, tables
from .extras import need_langchain
from .forgetting import erasure
from .language import Language
from .learning.workers import Workers
from .memories import retention
from .service import UserMemoryService
from .settings import UserMemorySettings
from .tables import additions
from .tables.scope import Scope
from .transfer import user_export

if TYPE_CHECKING:
    import click

    from agent_memory.http import Routes


class UserMemoryPlugin(MemoryPlugin):
    """What an agent knows about each user. `UserMemory` is the way in."""

    name = "user_memory"
    version = __version__
    description = "Memories, profile, preferences and past sessions of each user"
    tables = tables.NAMES
    Settings = UserMemorySettings
    sweep_batch = retention.SWEEP_BATCH

    service: UserMemoryService

    @hookimpl
    def memory_migrations(self) -> list[Migration]:
        return schema.MIGRATIONS

    @hookimpl
    def memory_hookspecs(self) -> object:
        return hookspecs

    @hookimpl(trylast=True)
    def user_memory_languages(self) -> Sequence[Language]:
        from .language.built_in import BUILT_IN

        return BUILT_IN

    @hookimpl
    def memory_setup(
        self, db: Database, settings: UserMemorySettings, memory: AgentMemory
    ) -> UserMemoryService:
        service = UserMemoryService(
            memory, db, settings, learning.extractor_of(settings), Workers()
        )
        learning.start(service)
        return service

    @hookimpl
    def memory_teardown(self) -> None:
        self.service.workers.stop()

    @hookimpl
    def memory_health(self, tx: Transaction) -> dict[str, int]:
        return checks.counts(tx)

    @hookimpl
    def memory_check(self, tx: Transaction) -> list[str]:
        return checks.problems(tx, self.service)

    @hookimpl
    def memory_context(
        self, tx: Transaction, user_id: str, query: Text, budget_tokens: int, agent: str | None
    ) -> str:
        reader = prompt.Reader(Scope(user_id, agent))
        return prompt.whole(tx, self.service, reader, query, budget_tokens)

    @hookimpl
    def memory_export(self, tx: Transaction, user_id: str) -> dict[str, Any] | None:
        return user_export.export(tx, self.service, user_id)

    @hookimpl
    def memory_prepare_import(self, user_id: str, data: Any) -> user_export.ReadyBundle:
        bundle = parsed(user_export.Bundle, data, self.name)
        return blocking(user_export.prepare)(self.service, user_id, bundle)

    @hookimpl
    def memory_import(self, tx: Transaction, user_id: str, data: user_export.ReadyBundle) -> None:
        user_export.bring_in(tx, self.service, user_id, data)

    @hookimpl
    def memory_erase(self, tx: Transaction, user_id: str) -> int:
        return erasure.user(tx, self.service, user_id)

    @hookimpl
    def memory_erase_again(self, tx: Transaction, user_id: str, notes: Sequence[str]) -> None:
        erasure.again(tx, self.service, user_id, notes)

    @hookimpl
    def memory_prepare_erase_thread(
        self, tx: Transaction, thread_id: str, user_id: str | None
    ) -> erasure.Searches:
        return erasure.rehearse_thread(tx, self.service, thread_id, user_id)

    @hookimpl
    def memory_erase_thread(
        self,
        tx: Transaction,
        thread_id: str,
        user_id: str | None,
        repeated_in: set[str],
        prepared: erasure.Searches | None,
    ) -> int:
        return erasure.thread(tx, self.service, thread_id, user_id, repeated_in, prepared or {})

    @hookimpl
    def memory_prepare_thread_deleted(self, tx: Transaction, thread_id: str) -> erasure.Searches:
        erases = self.service.settings.erase_deleted_threads
        return erasure.rehearse_thread(tx, self.service, thread_id, None) if erases else {}

    @hookimpl
    def memory_thread_deleted(
        self,
        tx: Transaction,
        thread_id: str,
        user_id: str | None,
        prepared: erasure.Searches | None,
    ) -> None:
        erasure.thread_deleted(tx, self.service, thread_id, user_id, prepared or {})

    @hookimpl(optionalhook=True)
    def checkpointer_rolled_back(self, tx: Transaction, thread_id: str) -> None:
        additions.unanswer_first(tx, thread_id)

    @hookimpl
    def memory_sweep(self, tx: Transaction, now: datetime) -> int:
        memories = retention.sweep(tx, self.service.memory_index, self.service.settings, now)
        return memories + erasure.expired_turns(tx, self.service, now)

    @hookimpl
    def memory_tools(self) -> list[Callable[..., Any]]:
        from .tools import MemoryTools

        tools = MemoryTools(self.service)
        return [tools.remember, tools.recall, tools.forget]

    @hookimpl
    def memory_embedder(self, name: str) -> object:
        if ":" not in name:
            return None
        need_langchain("An embedder that is given by name")
        from langchain.embeddings import init_embeddings

        try:
            return init_embeddings(name)
        except ValueError as error:
            if "is not supported" in str(error):
                return None  # Another plugin may know this provider.
            raise

    @hookimpl
    def memory_routes(self, routes: Routes, memory: AgentMemory) -> None:
        from .api.routes import add_routes

        add_routes(memory, routes)

    @hookimpl
    def memory_commands(self, cli: click.Group) -> None:
        from .commands.chat import chat
        from .commands.learn import learn
        from .commands.memories import memories
        from .commands.sessions import sessions
        from .demo import demo

        memories.add_command(learn)
        for command in (demo, chat, memories, sessions):
            cli.add_command(command)
