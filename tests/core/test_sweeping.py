import gc
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from structlog.testing import capture_logs

from agent_memory import AgentMemory, MemoryPlugin, PluginFailed, hookimpl
from tests.support.notebook import NotebookPlugin, past
from tests.support.programs import wait_until


def sweeping(hook, interval=None):
    class Sweeping(MemoryPlugin):
        name = "sweeping"

        @hookimpl
        def memory_setup(self):
            self.settings = type("Settings", (), {"sweep_interval": interval})

        @hookimpl
        def memory_sweep(self, now):
            return hook(now)

    return Sweeping


def add(memory, plugin):
    memory.plugins.register(plugin)
    assert memory.plugins.enable(plugin.name)


def test_a_dry_run_counts_what_a_sweep_then_removes_in_batches(host):
    for n in range(10):
        host.notebook.add("ada", f"old {n}", past())
    host.notebook.add("ada", "new")
    assert host.sweep(dry_run=True) == {"notebook": 10}
    assert len(host.notebook.find("ada", "old")) == 10
    assert host.sweep() == {"notebook": 10}
    assert host.notebook.find("ada", "old or new") == ["new"]


@pytest.mark.parametrize("dry_run", [True, False])
def test_a_failing_sweep_is_reported_after_the_other_plugins_are_swept(open_memory, dry_run):
    plugins = [sweeping(lambda now: 1 / 0), NotebookPlugin]
    memory = open_memory(plugins=plugins, enabled_plugins=["sweeping", "notebook"])
    memory.notebook.add("ada", "old", past())
    with pytest.raises(PluginFailed, match="'sweeping' failed: ZeroDivisionError"):
        memory.sweep(dry_run)
    assert memory.notebook.all("ada") == ["old"] * dry_run


def test_a_hook_with_no_batch_size_runs_once_with_an_aware_time(open_memory):
    memory, times = open_memory(enabled_plugins=[]), []
    add(memory, sweeping(lambda now: times.append(now) or 5))
    assert memory.sweep() == {"sweeping": 5}
    assert [now.utcoffset().total_seconds() for now in times] == [0]


@pytest.mark.sqlite_only
def test_a_sweep_shrinks_the_file(host, db_url):
    for _ in range(10):
        host.notebook.add("ada", "x" * 1_000_000, past())
    full = Path(db_url).stat().st_size
    host.sweep()
    assert sum(file.stat().st_size for file in Path(db_url).parent.glob("*.db*")) < full / 20


def test_the_background_thread_sweeps_at_the_plugins_interval(notebook_installed, open_memory):
    notebook = open_memory(notebook={"sweep_interval": 0.1}).notebook
    for _ in range(2):
        notebook.add("ada", "old", past())
        wait_until(lambda: notebook.all("ada") == [])


def test_the_background_thread_outlives_a_failing_hook(open_memory):
    memory, calls = open_memory(enabled_plugins=[]), []
    with capture_logs() as logs:
        add(memory, sweeping(lambda now: calls.append(now) or 1 / 0, interval=0.05))
        wait_until(lambda: len(calls) > 2)
    assert logs[0]["event"] == "sweep_failed"


def test_instances_share_the_background_sweeps(open_memory):
    memories, calls = [open_memory(enabled_plugins=[]) for _ in range(4)], []
    for memory in memories:
        add(memory, sweeping(lambda now: calls.append(now.timestamp()), interval=0.3))
    began = time.time()
    wait_until(lambda: len(set(calls)) >= 4)
    assert max(calls) - began >= 0.9


def test_no_two_sweeps_run_at_once(open_memory):
    inside, overlaps = threading.Lock(), []

    def hook(now):
        overlaps.append(inside.locked())
        with inside:
            time.sleep(0.02)

    memories = [open_memory(enabled_plugins=[]) for _ in range(4)]
    for memory in memories:
        add(memory, sweeping(hook))
    with ThreadPoolExecutor() as pool:
        list(pool.map(AgentMemory.sweep, memories * 2))
    assert set(overlaps) == {False}


def test_the_thread_ends_with_a_memory_that_was_dropped_unclosed(db_url):
    thread = AgentMemory(db_url, enabled_plugins=[])._sweeper._background._thread
    wait_until(lambda: gc.collect() is not None and not thread.is_alive())
