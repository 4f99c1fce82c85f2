"""The rules on a plugin's own data, one test for each."""

import contextlib
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import click
import importlib_metadata
import pytest

from .._db import schema
from .._db.database import Database
from .._errors import AgentMemoryError, PluginDisabled, UserErased
from .._memory import AgentMemory, registry_of
from .._operations.copy import copy_database
from .._plugins.registry import ENTRY_POINTS
from ..engine import Transaction
from ..limits import json_text
from ._cooperation import CooperationRules
from ._harness import ALICE, BOB, USERS, Open
from ._traces import heavy_imports, mark, marked_users, places, row_counts, sample


class PluginContract(CooperationRules):
    """Subclass this under a name that starts with `Test`. Set `plugin`; write `write` and `read`.

    The plugin must be installed, since it is found as it will be in use: by its entry point.
    """

    def test_an_entry_point_names_the_plugin(self) -> None:
        points = importlib_metadata.entry_points(group=ENTRY_POINTS, name=self.plugin.name)
        assert [point.load() for point in points] == [self.plugin], (
            f'Name the class once, as {self.plugin.name}, under [project.entry-points."'
            f'{ENTRY_POINTS}"], and install the package again'
        )
        assert self.plugin.description, "`agent-memory plugins` needs a description to show"

    def test_discovery_imports_no_heavy_library(self) -> None:
        assert heavy_imports(self.plugin.__module__) == [], (
            "Every command imports every plugin. Import these in memory_setup or by lazy_exports"
        )

    def test_its_commands_replace_no_others(self, memory: AgentMemory) -> None:
        from .._commands import COMMANDS

        cli = click.Group()
        registry_of(memory).call(self._registered(memory), "memory_commands", cli=cli)
        taken = {command.name for command in COMMANDS}
        assert not taken.intersection(cli.commands), "The core has a command of that name"

    def test_it_declares_exactly_the_tables_it_creates(self, memory: AgentMemory) -> None:
        self._fill(memory, ALICE)
        created = set(memory.db.read(memory.db.tables)) - {*schema.TABLES, *schema.LEDGER_TABLES}
        assert created == set(self.plugin.tables), "Erasure and copying go by `tables`"

    def test_opening_again_migrates_nothing_and_keeps_the_data(
        self, open_memory: Open, new_database: Callable[[], str]
    ) -> None:
        def ledger(tx: Transaction) -> list[Any]:
            return sorted(tx.execute("SELECT * FROM memory_migrations"))

        with open_memory(location := new_database()) as first:
            stored, applied = self._fill(first, ALICE), first.db.read(ledger)
        again = open_memory(location)
        assert again.db.read(ledger) == applied, "A migration's name must never change"
        assert self.read(again, ALICE) == stored

    def test_a_disabled_plugin_refuses_work_and_comes_back_whole(self, memory: AgentMemory) -> None:
        stored, service = self._fill(memory, ALICE), getattr(memory, self.plugin.name)
        memory.plugins.disable(self.plugin.name)
        with pytest.raises(PluginDisabled):
            self.write(memory, ALICE, sample(ALICE, 3))
        with pytest.raises(PluginDisabled):
            self.read(memory, ALICE)
        assert memory.plugins.enable(self.plugin.name)
        assert getattr(memory, self.plugin.name) is service
        assert self.read(memory, ALICE) == stored
        self._fill(memory, BOB)

    def test_health_counts_the_data_and_shows_none(self, memory: AgentMemory) -> None:
        empty = memory.health()[self.plugin.name]
        self._fill(memory, ALICE)
        filled = memory.health()[self.plugin.name]
        assert empty["status"] == filled["status"] == "healthy", (empty, filled)
        assert filled != empty, "memory_health must return counts of what is stored"
        assert not marked_users(json_text(filled, "The health", sys.maxsize), [ALICE])
        assert not self._hook(memory, "memory_check"), "`doctor` would report sound data"

    def test_a_write_that_is_run_again_counts_once(
        self, open_memory: Open, monkeypatch: pytest.MonkeyPatch
    ) -> None:
        plain = open_memory()
        self._fill(plain, ALICE)
        for name in ("write", "awrite", "batched_write"):
            monkeypatch.setattr(Database, name, _trying_twice(getattr(Database, name)))
        retried = open_memory()
        self._fill(retried, ALICE)
        assert row_counts(retried, self.plugin.tables) == row_counts(plain, self.plugin.tables), (
            "A function given to db.write may be rolled back and run again"
        )

    def test_writes_from_many_threads_are_all_kept(self, memory: AgentMemory) -> None:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda n: self.write(memory, ALICE, sample(ALICE, n)), range(12)))
        stored = repr(self.read(memory, ALICE))
        assert [number for number in range(12) if mark(ALICE, number) not in stored] == []

    def test_a_sweep_keeps_fresh_data(self, memory: AgentMemory) -> None:
        stored = self._fill(memory, ALICE)
        memory.sweep()
        assert self.read(memory, ALICE) == stored

    def test_a_copy_of_the_database_holds_everything(
        self, memory: AgentMemory, open_memory: Open, new_database: Callable[[], str]
    ) -> None:
        stored, target = self._fill(memory, ALICE), new_database()
        copy_database(
            registry_of(memory), self._config(target), lambda _: contextlib.nullcontext(int)
        )
        assert self.read(open_memory(target), ALICE) == stored

    def test_an_export_round_trip_loses_nothing(self, open_memory: Open) -> None:
        source, target = open_memory(), open_memory()
        stored, export = self._fill(source, ALICE), self._export(source, ALICE)
        # Row ids that were free in the source may be taken here.
        others = self._fill(target, BOB)
        target.import_user(export)
        assert self._export(target, ALICE) == export
        assert (self.read(target, ALICE), self.read(target, BOB)) == (stored, others)

    def test_importing_twice_adds_nothing(self, open_memory: Open) -> None:
        source, target = open_memory(), open_memory()
        stored, export = self._fill(source, ALICE), self._export(source, ALICE)
        target.import_user(export)
        target.import_user(export)
        assert self.read(target, ALICE) == stored

    def test_an_import_writes_only_for_the_user_it_names(self, open_memory: Open) -> None:
        source, target = open_memory(), open_memory()
        stored, nothing = self._fill(source, ALICE), self.read(target, ALICE)
        relabelled = {**self._export(source, ALICE), "user_id": BOB}
        for memory in (source, target):
            with contextlib.suppress(AgentMemoryError):  # To refuse it is right too.
                memory.import_user(relabelled)
        assert (self.read(source, ALICE), self.read(target, ALICE)) == (stored, nothing)

    def test_each_user_sees_only_their_own_data(self, open_memory: Open) -> None:
        memory, target = open_memory(), open_memory()
        for user in USERS:
            self.write(memory, user, sample(user))
        query = memory.db.index(self.plugin.name).prepare(" ".join(map(sample, USERS)), query=True)
        for user in USERS:
            assert marked_users(self.read(memory, user), USERS) == [user], "in read()"
            # An export may encode its text, so it is also read back.
            target.import_user(export := self._export(memory, user))
            exported = export, self.read(target, user)
            assert marked_users(exported, USERS) == [user], "in memory_export"
            prompt = self._hook(
                memory, "memory_context", user_id=user, query=query, budget_tokens=8000, agent=None
            )
            assert marked_users(prompt, USERS) in ([], [user]), "in memory_context"

    def test_erasing_one_user_leaves_the_others(self, memory: AgentMemory) -> None:
        for user in USERS:
            self.write(memory, user, sample(user))
        # Shortest first: those ids are the ones that match others by accident.
        left = {user: self.read(memory, user) for user in sorted(USERS, key=len)}
        for user in list(left):
            del left[user]
            memory.erase_user(user, scrub=False)
            assert {other: self.read(memory, other) for other in left} == left, f"after {user!r}"

    def test_erasure_leaves_no_row_and_no_byte(self, memory: AgentMemory, tmp_path: Path) -> None:
        self._fill(memory, BOB)
        # The rows are counted too, since a search cannot see text that is compressed or encrypted.
        tables = [*self.plugin.tables, "search_documents"]
        nothing, before = self.read(memory, ALICE), row_counts(memory, tables)
        self._fill(memory, ALICE)
        assert memory.erase_user(ALICE)[self.plugin.name] > 0, "memory_erase must return a count"
        for word in (ALICE, *(mark(ALICE, number) for number in range(3))):
            assert places(memory, tmp_path, word) == [], f"{word!r} outlived the erasure"
        assert row_counts(memory, tables) == before
        assert self.read(memory, ALICE) == nothing, "A cache outlived the erasure"

    def test_an_erased_user_is_refused_until_readmitted(self, memory: AgentMemory) -> None:
        self._fill(memory, ALICE)
        memory.erase_user(ALICE, scrub=False)
        with pytest.raises(UserErased):  # It comes from db.write(fn, user_id=…).
            self.write(memory, ALICE, sample(ALICE))
        assert not marked_users(self.read(memory, ALICE), [ALICE])
        memory.readmit_user(ALICE)
        self._fill(memory, ALICE)

    def test_export_erase_and_import_work_while_disabled(
        self, open_memory: Open, new_database: Callable[[], str]
    ) -> None:
        with open_memory(location := new_database()) as first:
            stored = self._fill(first, ALICE)
        memory = open_memory(location, enabled=False)
        export = self._export(memory, ALICE)
        memory.erase_user(ALICE, scrub=False)
        assert not marked_users(memory.export_user(ALICE), [ALICE])
        memory.readmit_user(ALICE)
        memory.import_user(export)
        assert memory.plugins.enable(self.plugin.name)
        assert self.read(memory, ALICE) == stored


def _trying_twice(write: Callable[..., Any]) -> Callable[..., Any]:
    """A method of `Database` that undoes its function's first run, as after a conflict."""

    def patched(db: Database, fn: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        def twice(tx: Transaction, *items: Any) -> Any:
            tx.execute("SAVEPOINT first_try")
            fn(tx, *items)
            tx.execute("ROLLBACK TO first_try")
            tx.execute("RELEASE first_try")
            return fn(tx, *items)

        kwargs.pop("fast", None)  # It is never run again.
        return write(db, twice, *args, **kwargs)

    return patched
