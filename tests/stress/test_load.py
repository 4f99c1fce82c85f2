"""Many processes and runs on one database."""

import asyncio
import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from agent_memory import PluginDisabled
from agent_memory_user import UserMemory
from tests.support.programs import finish, start, tell, wait_until
from tests.support.workload import assert_kept, assert_sound, busy_agent, config, said, say

WORKER = """
import asyncio, sys
from agent_memory import AgentMemory
from tests.support.workload import busy_agent, config

url, name, runs, turns = *sys.argv[1:3], *map(int, sys.argv[3:])
often = {"sweep_interval": 1}
memory = AgentMemory(url, checkpointer={"ttl_days": 1, **often}, store=often, user_memory=often)
agent = busy_agent(memory)

async def chat(user_id):
    for turn in range(turns):
        await agent.ainvoke({"messages": f"turn {turn} " + "word " * 200 + "end"}, config(user_id))
        await memory.store.aput(("scratch", user_id), str(turn), {"text": "x" * 9999}, ttl=0.001)

async def main():
    await asyncio.gather(*(chat(f"{name}-{run}") for run in range(runs)))

print(flush=True)
input()
asyncio.run(main())
"""


def test_processes_share_all_plugins_beside_sweeps_and_backups(full, db_url, open_memory):
    processes, runs, turns = (8, 16, 12) if full else (3, 16, 2)
    workers = [start(WORKER, db_url, name, runs, turns) for name in range(processes)]
    assert all(worker.stdout.readline() for worker in workers), list(map(finish, workers))
    memory, wal, largest_wal = open_memory(), Path(f"{db_url}-wal"), 0

    def upkeep():
        while not done.wait(0.5):
            memory.sweep()
            if wal.exists():
                Path("backup.db").unlink(missing_ok=True)
                memory.backup("backup.db")

    with ThreadPoolExecutor(processes + 1) as pool:
        done = threading.Event()
        keeping = pool.submit(upkeep)
        list(map(tell, workers))
        results = [pool.submit(finish, worker, 2500) for worker in workers]
        while not all(result.done() for result in results):
            largest_wal = max(largest_wal, wal.stat().st_size if wal.exists() else 0)
            done.wait(0.02)
        done.set()
    [future.result() for future in (*results, keeping)]

    assert largest_wal < 48 * 2**20
    assert memory.store.get(("counters",), "notes").value == {"n": processes * runs * turns}
    agent = busy_agent(memory)
    texts = [f"turn {turn} " + "word " * 200 + "end" for turn in range(turns)]
    for name in range(processes):
        for run in range(runs):
            assert_kept(memory, agent, f"{name}-{run}", texts)
    assert_sound(memory)
    if wal.exists():
        assert_sound(open_memory("backup.db"))


def test_a_graph_compiled_earlier_works_again_once_its_plugins_are_enabled(memory):
    agent = busy_agent(memory)
    say(agent, "ada", "before")
    for name in ("checkpointer", "store", "user_memory"):
        memory.plugins.disable(name)
        with contextlib.suppress(PluginDisabled):
            say(agent, "ada", f"without {name}", thread=name)
            raise AssertionError(f"The run did not need {name}.")
        memory.plugins.enable(name)
    say(agent, "ada", "after")
    assert_kept(memory, agent, "ada", ["before", "after"])


def test_plugins_switched_under_load_fail_cleanly_and_lose_nothing(full, memory):
    agent, stop, kept, refused = busy_agent(memory), threading.Event(), [], []

    def talk(name):
        while not stop.is_set():
            user_id = f"{name}-{len(kept) + len(refused)}"
            try:
                say(agent, user_id, "hello")
                kept.append(user_id)
            except PluginDisabled:
                refused.append(user_id)

    def wait_for_more(outcomes):
        count = len(outcomes)
        wait_until(lambda: len(outcomes) > count or any(talker.done() for talker in talkers))

    with ThreadPoolExecutor() as pool:
        talkers = [pool.submit(talk, name) for name in "abcd"]
        try:
            for name in ["checkpointer", "store"] * (50 if full else 3):
                memory.plugins.disable(name)
                wait_for_more(refused)
                memory.plugins.enable(name)
                wait_for_more(kept)
        finally:
            stop.set()
        [talker.result() for talker in talkers]
    for user_id in kept:
        assert_kept(memory, agent, user_id, ["hello"])
    assert_sound(memory)


async def test_runs_cancelled_at_any_moment_leave_threads_that_go_on(full, memory):
    agent = busy_agent(memory)

    async def interrupted(number):
        user_id = f"user-{number}"
        await agent.ainvoke({"messages": "first"}, config(user_id))
        run = asyncio.ensure_future(agent.ainvoke({"messages": "cut short"}, config(user_id)))
        await asyncio.sleep(number % 20 * 0.004)
        run.cancel()
        with contextlib.suppress(asyncio.CancelledError):
            await run
        await agent.ainvoke({"messages": "last"}, config(user_id))
        assert_kept(memory, agent, user_id, ["first", "last"])
        assert said(agent, user_id) in (["first", "last"], ["first", "cut short", "last"])
        assert len(await UserMemory(memory, user_id).asessions()) == 1

    for start_at in range(0, 200 if full else 20, 4):
        await asyncio.gather(*map(interrupted, range(start_at, start_at + 4)))
    assert_sound(memory)
