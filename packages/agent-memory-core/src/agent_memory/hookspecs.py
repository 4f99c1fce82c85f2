"""Every hook. A plugin implements those it needs, and may leave out arguments it does not use."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    import click

    from ._db.database import Database
    from ._db.events import Event
    from ._db.migrations import Migration
    from ._search.text import Text
    from .engine import Engine, Transaction

PROJECT = "agent_memory"

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)
"""Marks a method of a `MemoryPlugin` as the implementation of a hook."""


@hookspec
def memory_hookspecs() -> object:
    """A module or class of `@hookspec` functions: hooks of its own, for others to implement."""


@hookspec
def memory_migrations() -> Sequence[Migration] | None:
    """The plugin's migrations, oldest first. Add to the list; never change a released one."""


@hookspec
def memory_setup(db: Database, settings: Any, memory: Any) -> object:
    """Build the service, once. `db` raises `PluginDisabled` while the plugin is disabled."""


@hookspec
def memory_teardown() -> None:
    """Let go of what `memory_setup` took, when the memory closes or the plugin is unregistered."""


@hookspec
def memory_health(tx: Transaction) -> dict[str, Any] | None:
    """Counts for `health()`."""


@hookspec
def memory_check(tx: Transaction) -> Sequence[str] | None:
    """Problems for `agent-memory doctor`, such as orphaned rows, each with what to do.

    One that is a `CheckWarning` is shown, but does not fail the command.
    """


@hookspec
def memory_context(
    tx: Transaction, user_id: str, query: Text, budget_tokens: int, agent: str | None
) -> str | None:
    """Text for this user's prompt, within the budget. `query` is ready for `index.search`."""


@hookspec
def memory_export(tx: Transaction, user_id: str) -> Any:
    """All that the plugin holds of this user, ready for JSON. Also runs while disabled."""


@hookspec
def memory_prepare_import(user_id: str, data: Any) -> object:
    """Do the slow work of `memory_import` before its write. That gets the result as its `data`."""


@hookspec
def memory_import(tx: Transaction, user_id: str, data: Any) -> object:
    """Store what `memory_export` returned, for this user alone. Also runs while disabled."""


@hookspec
def memory_erase(tx: Transaction, user_id: str) -> int | None:
    """Delete all that the plugin holds of this user, and count it. Also runs while disabled."""


@hookspec
def memory_erase_again(tx: Transaction, user_id: str, notes: Sequence[str]) -> None:
    """A backup is being restored. Erase from it what you have since named to `note_erased`."""


@hookspec
def memory_prepare_erase_thread(tx: Transaction, thread_id: str, user_id: str | None) -> object:
    """Do the slow work of `memory_erase_thread` in a read. That gets the result as `prepared`."""


@hookspec
def memory_erase_thread(
    tx: Transaction, thread_id: str, user_id: str | None, repeated_in: set[str], prepared: Any
) -> int | None:
    """Delete all that the plugin holds of this thread, and count it. Also runs while disabled.

    With a `user_id`, only what is that user's. Add to `repeated_in` the ids of other threads
    whose state may still repeat the erased text.
    """


@hookspec
def memory_prepare_thread_deleted(tx: Transaction, thread_id: str) -> object:
    """Do the slow work of `memory_thread_deleted` in a read. That gets the result as `prepared`."""


@hookspec
def memory_thread_deleted(
    tx: Transaction, thread_id: str, user_id: str | None, prepared: Any
) -> None:
    """The checkpointer is deleting this thread, whose owner is `user_id`. Also runs while disabled.

    `erase_thread` calls it too, on a plugin that has no `memory_erase_thread`.
    """


@hookspec
def memory_event(event: Event) -> None:
    """Something was committed in this process. An error here is logged, and costs nothing else."""


@hookspec
def memory_tools() -> Sequence[Callable[..., Any]] | None:
    """Functions for a model to call, sync or async. The first parameter gets the `Caller`."""


@hookspec
def memory_routes(routes: Any, memory: Any) -> None:
    """Add FastAPI routes to `routes.user` or `routes.admin`, or an app with `routes.mount`."""


@hookspec(firstresult=True)
def memory_embedder(name: str) -> object:
    """An embedder for a name such as `openai:text-embedding-3-small`, or `None`."""


@hookspec
def memory_sweep(tx: Transaction, now: datetime) -> int | None:
    """Delete what has expired by `now`, and count it. See `MemoryPlugin.sweep_batch`."""


@hookspec
def memory_commands(cli: click.Group) -> None:
    """Add subcommands to `agent-memory`. No database is open yet."""


@hookspec(firstresult=True)
def memory_engine(url: str) -> Engine | None:
    """An engine for this URL, or `None` if it is not this plugin's kind."""
