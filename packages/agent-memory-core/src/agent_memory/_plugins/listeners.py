"""Tells plugins what happens in the database: events, and threads that are deleted."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from .._concurrency import Background
from .._db import erased_threads
from .._db.events import Event
from .._db.migrations import recorded_owners
from .._errors import AgentMemoryError, IncompleteErase
from .._logging import get_logger
from ..engine import Transaction
from .base import MemoryPlugin, PluginState
from .hooks import Hooks

THREAD_DELETED = "memory_thread_deleted"
_PREPARE = "memory_prepare_thread_deleted"

log = get_logger("agent_memory")

_erasing: contextvars.ContextVar[list[str] | None] = contextvars.ContextVar("erasing", default=None)


class Plugins(Protocol):
    hooks: Hooks
    set_up: list[MemoryPlugin]

    def all(self) -> list[MemoryPlugin]: ...

    def enabled(self, hook: str) -> list[MemoryPlugin]: ...

    def prepare(self, plugin: MemoryPlugin) -> bool: ...


class Listeners:
    """`owners` gives the names of the plugins that have tables."""

    def __init__(self, plugins: Plugins, owners: Callable[[], set[str]]) -> None:
        self._plugins, self._hooks, self._owners = plugins, plugins.hooks, owners
        self._catching_up = Background("listeners", self.prepare_holders)

    def listening(self) -> bool:
        return self._hooks.is_heard("memory_event")

    def tell(self, events: Sequence[Event]) -> None:
        plugins = self._plugins.enabled("memory_event")
        for event in events:
            for plugin in plugins:
                try:
                    self._hooks.call(plugin, "memory_event", event=event)
                except Exception as error:
                    log.warning("listener_failed", plugin=plugin.name, error=type(error).__name__)

    def prepare_holders(self) -> None:
        """Set up the disabled plugins that hold threads. A deletion cannot, in its transaction."""
        if waiting := self._not_set_up():
            owners = self._owners()
            for plugin in waiting:
                if plugin.name in owners:
                    with contextlib.suppress(AgentMemoryError):  # It is in `error` then.
                        self._plugins.prepare(plugin)

    def prepare_thread_deleted(self, tx: Transaction, thread_id: str) -> dict[str, object]:
        return {
            plugin.name: own
            for plugin in list(self._plugins.set_up)
            if self._hooks.has(plugin, _PREPARE)
            for own in self._hooks.call(plugin, _PREPARE, tx=tx, thread_id=thread_id)
        }

    def thread_deleted(
        self, tx: Transaction, thread_id: str, user_id: str | None, prepared: dict[str, object]
    ) -> None:
        hearing = list(self._plugins.set_up)
        if (told := _erasing.get()) is not None:
            told.append(thread_id)
            hearing = [p for p in hearing if not self._hooks.has(p, "memory_erase_thread")]
        else:
            self._require_all_set_up(tx)
            erased_threads.note_deletion(tx)
        where = {"tx": tx, "thread_id": thread_id, "user_id": user_id}
        for plugin in hearing:
            if self._hooks.has(plugin, THREAD_DELETED):
                self._hooks.call(
                    plugin, THREAD_DELETED, **where, prepared=prepared.get(plugin.name)
                )

    def _require_all_set_up(self, tx: Transaction) -> None:
        waiting = {plugin.name for plugin in self._not_set_up()}
        if waiting and (late := waiting.intersection(recorded_owners(tx).values())):
            self._catching_up.wake()
            raise IncompleteErase(
                f"Nothing was deleted: the plugin {min(late)!r} has just added tables. Try again."
            )

    def _not_set_up(self) -> list[MemoryPlugin]:
        return [
            plugin
            for plugin in self._plugins.all()
            if plugin.state is not PluginState.ERROR
            and plugin not in self._plugins.set_up
            and self._hooks.has(plugin, THREAD_DELETED)
        ]


@contextlib.contextmanager
def erasing() -> Iterator[list[str]]:
    """Keeps word of a deleted thread from the plugins that erase it, and lists such threads."""
    told: list[str] = []
    token = _erasing.set(told)
    try:
        yield told
    finally:
        _erasing.reset(token)
