"""What a plugin's author gives the rules, and what they share."""

import contextlib
import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import pytest

from .._config import MemoryPluginConfig
from .._memory import AgentMemory, registry_of
from .._plugins.base import MemoryPlugin
from ..limits import json_text
from ._traces import mark, sample

Open = Callable[..., AgentMemory]

ALICE, BOB = "alice7k2", "bob9x4"
# Pairs that a prefix, a pattern, a change of case or a separator would confuse.
USERS = ("1", "10", "ann", "Ann", "a_n", "a%", "ann/1", "ann.o'neil@example.com", "张三")


class Harness:
    """What the author gives, and the fixtures that the rules share."""

    plugin: ClassVar[type[MemoryPlugin]]

    settings: ClassVar[Mapping[str, Any]] = {}
    """The plugin's settings in these tests."""

    def write(self, memory: AgentMemory, user_id: str, text: str) -> None:
        """Through the service, add `text` to every kind of record that the plugin keeps."""
        raise NotImplementedError(f"Give {type(self).__name__} a write(memory, user_id, text).")

    def read(self, memory: AgentMemory, user_id: str) -> object:
        """Through the service, what `write` stored: a value whose `repr` shows each text.

        Two reads of the same data must be equal.
        """
        raise NotImplementedError(f"Give {type(self).__name__} a read(memory, user_id).")

    def write_in_thread(self, memory: AgentMemory, user_id: str, thread_id: str, text: str) -> None:
        """For a plugin that keeps conversations: `write`, as a part of that thread."""
        pytest.skip(
            f"{type(self).__name__} has no write_in_thread(memory, user_id, thread_id, text)"
        )

    @pytest.fixture
    def new_database(self, tmp_path: Path) -> Callable[[], str]:
        """Names a new, empty database at each call. Override it to test on another engine."""
        return lambda: str(tmp_path / f"{os.urandom(4).hex()}.db")

    @pytest.fixture
    def open_memory(
        self, new_database: Callable[[], str], tmp_path: Path, monkeypatch: pytest.MonkeyPatch
    ) -> Iterator[Open]:
        """Opens a database, by default a new one, with this plugin alone and `settings` alone."""
        for variable in os.environ:
            if variable.upper().startswith("AGENT_MEMORY_"):
                monkeypatch.delenv(variable)
        monkeypatch.chdir(tmp_path)
        with contextlib.ExitStack() as opened:

            def open_(location: str | None = None, *, enabled: bool = True) -> AgentMemory:
                config = self._config(location or new_database(), enabled=enabled)
                return opened.enter_context(AgentMemory.from_config(config))

            yield open_

    @pytest.fixture
    def memory(self, open_memory: Open) -> AgentMemory:
        """An empty memory with the plugin enabled."""
        return open_memory()

    def _config(self, location: str, *, enabled: bool = True) -> MemoryPluginConfig:
        name = self.plugin.name
        return MemoryPluginConfig(
            db_path=location, enabled_plugins=[name] * enabled, **{name: dict(self.settings)}
        )

    def _fill(self, memory: AgentMemory, user_id: str) -> object:
        """Write three texts, and return what is read back."""
        for number in range(3):
            self.write(memory, user_id, sample(user_id, number))
        stored = self.read(memory, user_id)
        for number in range(3):
            assert mark(user_id, number) in repr(stored), "read() must show what write() stored"
        return stored

    def _registered(self, memory: AgentMemory) -> MemoryPlugin:
        plugin = memory.plugins.get(self.plugin.name)
        assert plugin is not None, "The plugin must be installed"
        return plugin

    def _has(self, memory: AgentMemory, hook: str) -> bool:
        return registry_of(memory).has(self._registered(memory), hook)

    def _hook(self, memory: AgentMemory, hook: str, **arguments: object) -> Any:
        """The hook's own answer, with none of the core's allowances for a faulty one."""
        plugin = self._registered(memory)
        return memory.db.read(lambda tx: registry_of(memory).call(plugin, hook, tx=tx, **arguments))

    def _export(self, memory: AgentMemory, user_id: str) -> Any:
        export = memory.export_user(user_id)
        assert self.plugin.name in export["plugins"], "memory_export must return the user's data"
        return json.loads(json_text(export, "The export", sys.maxsize))
