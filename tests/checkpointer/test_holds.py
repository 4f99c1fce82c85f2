import asyncio
import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.types import Command

from agent_memory import InvalidInput
from agent_memory_checkpointer import ThreadBusy, leases
from tests.checkpointer.graphs import approval, chat, contents, on, say
from tests.support import programs


def test_an_approval_sent_twice_at_once_acts_once(open_memory):
    acted = []
    savers = [open_memory().checkpointer for _ in range(2)]

    def approve(saver, thread_id):
        with saver.hold(thread_id, timeout=60):
            approval(saver, lambda: acted.append(thread_id)).invoke(
                Command(resume="y"), on(thread_id)
            )

    with ThreadPoolExecutor() as pool:
        for thread_id in "abcde":
            say(approval(savers[0]), on(thread_id), "Pay")
            list(pool.map(approve, savers, [thread_id] * 2))

    assert acted == list("abcde")


async def test_messages_sent_at_once_are_all_kept(saver):
    graph = chat(saver)

    async def send(content):
        async with saver.ahold("t", timeout=None):
            await graph.ainvoke({"messages": content}, on("t"))

    await asyncio.gather(*map(send, "abcd"))

    assert sorted(contents(graph.get_state(on("t")).values)[::2]) == list("abcd")


def test_a_held_thread_is_busy_until_the_block_ends_even_by_an_error(saver):
    with contextlib.suppress(KeyError), saver.hold("t"):
        with pytest.raises(ThreadBusy, match="'t'"), saver.hold("t", timeout=0.05):
            pass
        with saver.hold("another"):
            raise KeyError

    with saver.hold("t"), pytest.raises(InvalidInput), saver.hold("u", timeout=-1):
        pass


async def test_a_cancelled_task_leaves_no_hold_behind(saver):
    async def hold():
        async with saver.ahold("t", timeout=None):
            await asyncio.sleep(60)

    for pause in (0, 0.0005, 0.002, 0.05):
        task = asyncio.create_task(hold())
        await asyncio.sleep(pause)
        task.cancel()
        await asyncio.wait([task])
        async with saver.ahold("t", timeout=5):
            pass


async def test_a_task_cancelled_on_its_way_out_leaves_no_hold_behind(memory):
    go_on = threading.Event()

    async def hold():
        async with memory.checkpointer.ahold("t"):
            # More than there are threads for, so that the lease's return must queue.
            crowd = asyncio.gather(*(memory.db.awrite(lambda _: go_on.wait(60)) for _ in range(99)))
            await asyncio.sleep(0.1)
            left.set_result(crowd)

    left = asyncio.get_running_loop().create_future()
    task = asyncio.create_task(hold())
    crowd = await left
    task.cancel()
    await asyncio.wait([task])
    go_on.set()
    await crowd
    async with memory.checkpointer.ahold("t", timeout=10):
        pass


@pytest.mark.sqlite_only
@pytest.mark.parametrize("speed", [50, pytest.param(1, marks=pytest.mark.stress)])
def test_writers_that_wait_27_seconds_admit_no_second_run(open_memory, monkeypatch, speed):
    def long_write(_):
        begun.set()
        time.sleep(27 / speed)
        monkeypatch.setattr(leases, "LEASE_SECONDS", lease)

    holder, rival = open_memory().checkpointer, open_memory().checkpointer
    db, begun, lease = open_memory().db, threading.Event(), leases.LEASE_SECONDS
    monkeypatch.setattr(leases, "LEASE_SECONDS", lease / speed)

    with holder.hold("t"), ThreadPoolExecutor() as pool:
        pool.submit(db.write, long_write)
        assert begun.wait(60)
        with pytest.raises(ThreadBusy), rival.hold("t"):
            pass


@pytest.mark.parametrize("first", ["a rival", "a sweep"])
def test_a_lease_outlasts_a_time_in_which_nobody_can_write(open_memory, sql, monkeypatch, first):
    def write(fn):
        assert unblocked.wait(60)
        return real_write(fn)

    monkeypatch.setattr(leases, "LEASE_SECONDS", 0.2)
    holder, rival, unblocked = open_memory(), open_memory(ttl_days=1), threading.Event()
    db = holder.checkpointer.operations.db
    real_write = db.write
    monkeypatch.setattr(db, "write", write)  # Only renewals use it.
    say(chat(holder.checkpointer), on("t"), "hello")
    sql("UPDATE checkpoint_threads SET updated_at = 0")

    with holder.checkpointer.hold("t"):
        time.sleep(0.3)
        monkeypatch.setattr(leases, "LEASE_SECONDS", 25)
        # When the wait is over, others get to write before the renewal does.
        if first == "a sweep":
            assert rival.sweep() == {"checkpointer": 0}
        threading.Timer(0.1, unblocked.set).start()
        with pytest.raises(ThreadBusy), rival.checkpointer.hold("t"):
            pass


def test_a_lease_that_nobody_renews_is_taken_over_even_with_no_timeout(saver, sql, monkeypatch):
    monkeypatch.setattr(leases, "_LONGEST_PAUSE", 0.001)
    for thread_id, age in (("lapsed", 1), ("abandoned", 1e6)):
        sql("INSERT INTO checkpoint_holds VALUES (?, 'dead', ?)", thread_id, time.time() - age)
        with saver.hold(thread_id):
            pass


def test_a_living_holder_keeps_its_lease_and_a_dead_one_loses_it(saver, db_url, monkeypatch):
    assert leases.LEASE_SECONDS <= 30
    holder = programs.start(
        """
        import sys
        from agent_memory import AgentMemory
        from agent_memory_checkpointer import leases
        leases.LEASE_SECONDS = 1
        with AgentMemory(sys.argv[1], enabled_plugins=["checkpointer"]).checkpointer.hold("t"):
            print("held", flush=True)
            input()
        """,
        db_url,
    )
    with holder:
        try:
            assert holder.stdout.readline() == "held\n"
            time.sleep(1.2)
            with pytest.raises(ThreadBusy), saver.hold("t"):
                pass
        finally:
            holder.kill()

    monkeypatch.setattr(leases, "_LONGEST_PAUSE", 0.01)
    with saver.hold("t", timeout=20):
        pass
