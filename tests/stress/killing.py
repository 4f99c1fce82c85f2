"""Kills a process at a random moment of some work, and checks the file that it leaves.

It runs as a program of its own, which imports everything once and forks a victim for each round.
"""

import contextlib
import io
import itertools
import os
import random
import shutil
import signal
import time
import traceback
from pathlib import Path

from agent_memory import AgentMemory, MemoryPlugin, Migration, UserErased, hookimpl
from agent_memory._commands import main
from agent_memory_user import UserMemory
from tests.support.programs import occurrences
from tests.support.workload import (
    assert_kept,
    assert_sound,
    busy_agent,
    config,
    exported,
    said,
    say,
    write_with_stock_saver,
)

TEXTS = {
    f"user-{n}": [f"Secret{n}x {turn} " + "word " * 300 + "end" for turn in range(4)]
    for n in range(8)
}


class Work:
    """`prepare` makes the file once, `run` is what is killed, and `check` sees what is left."""

    def prepare(self, path):
        pass


class FirstSetUp(Work):
    def run(self, path, acknowledge):
        AgentMemory(path).store.put(("first",), "key", {"n": 1})
        acknowledge("put")

    def check(self, memory, acknowledged):
        assert not acknowledged or memory.store.get(("first",), "key").value == {"n": 1}
        say(busy_agent(memory), "ada", "hello")


class Chatting(Work):
    def prepare(self, path):
        AgentMemory(path).close()

    def run(self, path, acknowledge):
        agent = busy_agent(AgentMemory(path))
        for turn in range(8):
            say(agent, "ada", f"turn-{turn}")
            acknowledge(f"turn-{turn}")

    def check(self, memory, acknowledged):
        agent = busy_agent(memory)
        say(agent, "ada", "afterwards")
        assert_kept(memory, agent, "ada", [*acknowledged, "afterwards"])


class Ledger(MemoryPlugin):
    name, tables = "ledger", ("ledger",)

    @hookimpl
    def memory_migrations(self):
        def fill(tx):
            tx.execute("CREATE TABLE ledger (n INTEGER)")
            tx.executemany("INSERT INTO ledger VALUES (?)", [(1,)] * 20_000)

        doubling = ["UPDATE ledger SET n = n * 2", "INSERT INTO ledger SELECT n FROM ledger"]
        return [Migration("fill", fill), Migration("double", doubling)]

    @hookimpl
    def memory_erase(self):
        return 0


class Migrating(Work):
    def prepare(self, path):
        write_with_stock_saver(path, TEXTS)

    def run(self, path, acknowledge):
        self.migrate(AgentMemory(path))

    def migrate(self, memory):
        memory.plugins.register(Ledger)
        assert memory.plugins.enable("ledger")

    def check(self, memory, acknowledged):
        self.migrate(memory)
        total = memory.db.read(lambda tx: tx.execute("SELECT SUM(n) FROM ledger").fetchone())
        assert total == (80_000,)
        assert_threads_whole(memory)


class Compacting(Work):
    def prepare(self, path):
        write_with_stock_saver(path, TEXTS)
        AgentMemory(path).close()

    def run(self, path, acknowledge):
        with contextlib.redirect_stdout(io.StringIO()):
            try:
                main(["--db", str(path), "threads", "compact"])
            except SystemExit as ended:
                assert not ended.code

    def check(self, memory, acknowledged):
        assert_threads_whole(memory)


def assert_threads_whole(memory):
    agent = busy_agent(memory)
    for user_id, texts in TEXTS.items():
        assert said(agent, user_id) == texts
        assert len(list(memory.checkpointer.list(config(user_id)))) == 3 * len(texts)
    assert {thread.user_id for thread in memory.checkpointer.list_threads()} == set(TEXTS)


class Populated(Work):
    def prepare(self, path):
        with AgentMemory(path) as memory:
            agent = busy_agent(memory)
            for user_id, texts in TEXTS.items():
                for text in texts:
                    say(agent, user_id, text)
            self.exports = {user_id: exported(memory, user_id) for user_id in TEXTS}
            for n in range(2500):
                memory.store.put(("scratch", str(n % 7)), str(n), {"text": "x " * 500}, ttl=1e-6)


class Sweeping(Populated):
    def run(self, path, acknowledge):
        AgentMemory(path).sweep()
        acknowledge("swept")

    def check(self, memory, acknowledged):
        left = memory.sweep()["store"]
        assert not (acknowledged and left)
        assert {user_id: exported(memory, user_id) for user_id in TEXTS} == self.exports


class Erasing(Populated):
    def run(self, path, acknowledge):
        memory = AgentMemory(path)
        for user_id in itertools.islice(TEXTS, 3):
            memory.erase_user(user_id)
            acknowledge(user_id)

    def check(self, memory, acknowledged):
        assert not any(occurrences(memory.db.location, *acknowledged).values())
        memory.sweep()
        nothing = exported(memory, "nobody")["plugins"]
        for user_id, texts in TEXTS.items():
            data = exported(memory, user_id)
            if data != self.exports[user_id] or user_id in acknowledged:
                assert data["plugins"] == nothing
                assert not any(occurrences(memory.db.location, user_id, texts[0][:8]).values())
                with contextlib.suppress(UserErased):
                    UserMemory(memory, user_id).remember("back")
                    raise AssertionError(f"{user_id} could write.")


WORK = {
    work.__name__: work for work in (FirstSetUp, Chatting, Migrating, Compacting, Sweeping, Erasing)
}


def attempt(work, original, path, kill_after):
    """Whether the victim was killed before it finished, how long it ran, and what it reported."""
    shutil.rmtree(path.parent, ignore_errors=True)
    path.parent.mkdir()
    if original.exists():
        shutil.copy(original, path)
    reading, writing = os.pipe()
    began = time.monotonic()
    if (victim := os.fork()) == 0:
        try:
            work.run(path, lambda word: os.write(writing, f"{word}\n".encode()))
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(writing)
    if kill_after is not None:
        time.sleep(kill_after)
        os.kill(victim, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(victim, 0)[1])
    assert status in (0, -signal.SIGKILL)
    with os.fdopen(reading) as reports:
        return status != 0, time.monotonic() - began, reports.read().split()


def kill_repeatedly(name, kills):
    work, rng = WORK[name](), random.Random(name)
    original, path = Path("original.db"), Path("round/memory.db")
    work.prepare(original)
    AgentMemory("warm-up.db").close()
    _, duration, _ = attempt(work, original, path, None)
    while kills:
        killed, took, acknowledged = attempt(work, original, path, rng.uniform(0, duration))
        # Only a kill that cut the work short counts. After one that came too late, aim earlier.
        kills, duration = (kills - 1, duration) if killed else (kills, min(duration, took))
        with AgentMemory(path) as memory:
            work.check(memory, acknowledged)
            assert_sound(memory)
