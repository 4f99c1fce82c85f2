"""A write goes on in its thread after its caller was cancelled, beside that caller's next one."""

import asyncio
import threading

import pytest

from tests.support import programs

pytestmark = pytest.mark.postgres_only

SET = "INSERT INTO t VALUES ('a', ?) ON CONFLICT (k) DO UPDATE SET n = excluded.n"


def values(db):
    return [n for (n,) in db.read(lambda tx: tx.execute("SELECT n FROM t").fetchall())]


async def until_blocked(outsider):
    def blocked():
        return outsider.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchall()

    await asyncio.to_thread(programs.wait_until, blocked)


@pytest.fixture
async def straggler(db):
    """A write with the subject "a", just cancelled. It stores 1 once this event is set."""
    started, go_on = threading.Event(), threading.Event()

    def write(tx):
        started.set()
        assert go_on.wait(60)
        tx.execute(SET, (1,))

    task = asyncio.create_task(db.awrite(write, subject="a"))
    assert await asyncio.to_thread(started.wait, 60)
    task.cancel()
    yield go_on
    go_on.set()


@pytest.mark.parametrize("twin", ["write", "awrite"])
async def test_the_next_write_with_its_subject_comes_after_it(db, straggler, twin):
    def write(tx):
        return tx.execute("SELECT n FROM t").fetchall()

    threading.Timer(1.5, straggler.set).start()  # Longer than a write waits for its turn.
    seen = db.write(write, subject="a") if twin == "write" else await db.awrite(write, subject="a")
    assert seen == [(1,)]


async def test_other_users_do_not_wait_for_it(db, straggler):
    await db.awrite(lambda tx: tx.execute("INSERT INTO t VALUES ('b', 2)"), "bob")
    assert values(db) == [2]


async def test_a_deferred_write_can_undo_it(db, straggler):
    undone = []
    db.defer(lambda tx: undone.append(tx.execute("DELETE FROM t").rowcount))
    await asyncio.sleep(0.2)
    straggler.set()
    programs.wait_until(lambda: undone)
    assert undone == [1]


async def test_a_hold_cancelled_on_its_way_in_is_given_back(memory, outsider):
    async def hold():
        async with memory.checkpointer.ahold("t"):
            pass

    with outsider.transaction(force_rollback=True):
        outsider.execute("INSERT INTO checkpoint_holds VALUES ('t', 'outsider', 0)")
        task = asyncio.create_task(hold())
        await until_blocked(outsider)
        task.cancel()
        await asyncio.sleep(0.1)
    await asyncio.sleep(0.5)
    async with memory.checkpointer.ahold("t", timeout=10):
        pass


@pytest.mark.parametrize(
    ("method", "args", "left"),
    [("aput", [{"n": 2}], {"n": 2}), ("aupdate", [lambda _: {}], {}), ("adelete", [], None)],
)
async def test_a_put_cancelled_in_a_shared_batch_does_not_land_on_a_later_write(
    memory, outsider, method, args, left
):
    store = memory.store
    await store.aput(("locked",), "a", {"n": 0})
    with outsider.transaction():
        outsider.execute("SELECT 1 FROM long_term_memory FOR UPDATE")
        other = asyncio.create_task(store.aput(("locked",), "a", {"n": 1}))
        cancelled = asyncio.create_task(store.aput(("mine",), "a", {"n": 1}))
        await until_blocked(outsider)
        cancelled.cancel()
        later = asyncio.create_task(getattr(store, method)(("mine",), "a", *args))
        await asyncio.wait([later], timeout=0.5)
    await asyncio.gather(other, later)
    assert (await store.aget(("locked",), "a")).value == {"n": 1}
    assert getattr(await store.aget(("mine",), "a"), "value", None) == left
