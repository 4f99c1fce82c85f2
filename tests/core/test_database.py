import asyncio
import inspect
import random
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from agent_memory import (
    AgentMemoryError,
    NestedTransaction,
    StorageError,
    UserErased,
    blocking,
    offload,
)
from tests.support.files import connect
from tests.support.programs import wait_until


def insert(key, n=0):
    return lambda tx: tx.execute("INSERT INTO t VALUES (?, ?)", (key, n)).rowcount


def keys(tx):
    return sorted(key for (key,) in tx.execute("SELECT k FROM t"))


@pytest.fixture
def busy_writer(db):
    """Holds a write open, with the key "held", until it is called."""
    started, release = threading.Event(), threading.Event()

    def hold(tx):
        insert("held")(tx)
        started.set()
        assert release.wait(60)

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(db.write, hold)
        assert started.wait(60)
        yield release.set
        release.set()
        writing.result()


def test_a_write_returns_its_result_and_is_seen_by_the_next_read(db):
    assert db.write(insert("a")) == 1
    assert db.read(keys) == ["a"]


def test_a_write_that_raises_leaves_nothing(db):
    def fail(tx):
        insert("a")(tx)
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        db.write(fail)
    assert db.read(keys) == []


@pytest.mark.sqlite_only
def test_writes_are_durable(db):
    def pragmas(tx):
        names = ("journal_mode", "synchronous", "secure_delete")
        return [tx.execute(f"PRAGMA {name}").fetchone()[0] for name in names]

    assert db.write(pragmas) == ["wal", 2, 1]


def test_one_object_serves_sync_calls_and_several_loops(db):
    async def mixed(name):
        await db.awrite(insert(f"{name} async"))
        db.write(insert(f"{name} sync on a loop"))
        assert db.read(keys) == await db.aread(keys)

    asyncio.run(mixed("first"))
    db.write(insert("between"))
    asyncio.run(mixed("second"))
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda n: asyncio.run(db.awrite(insert(f"thread {n}"))), range(4)))
    assert len(db.read(keys)) == 9


async def test_no_call_runs_on_the_thread_of_a_loop(db):
    def thread(tx):
        return threading.get_ident()

    seen = [await db.aread(thread), await db.awrite(thread), db.read(thread), db.write(thread)]
    assert threading.get_ident() not in seen


async def test_one_callers_error_in_a_shared_commit_is_only_theirs(db, busy_writer):
    def bad(tx):
        insert("bad")(tx)
        tx.execute("INSERT INTO t VALUES (?, ?)", ("worse", object()))

    calls = [asyncio.ensure_future(db.awrite(fn)) for fn in (insert("a"), bad, insert("b"))]
    await asyncio.sleep(0.01)
    busy_writer()
    first, failure, last = await asyncio.gather(*calls, return_exceptions=True)
    assert (first, last) == (1, 1)
    assert isinstance(failure, Exception)
    assert set(db.read(keys)) - {"held"} == {"a", "b"}


@pytest.mark.sqlite_only
async def test_writes_that_wait_together_share_one_commit(db, db_url, busy_writer):
    def committed_so_far(tx):
        with closing(connect(db_url)) as outside:
            return keys(outside)

    fns = [*(insert(str(n)) for n in range(20)), committed_so_far]
    calls = [asyncio.ensure_future(db.awrite(fn)) for fn in fns]
    await asyncio.sleep(0.01)
    busy_writer()
    assert (await asyncio.gather(*calls))[-1] == ["held"]
    assert len(db.read(keys)) == 21


@pytest.mark.sqlite_only
async def test_a_caller_who_loses_the_whole_transaction_fails_alone(db, busy_writer):
    def lose(tx):
        tx.execute("INSERT OR ROLLBACK INTO t VALUES ('held', 0)")

    calls = [asyncio.ensure_future(db.awrite(fn)) for fn in (insert("a"), lose, insert("b"))]
    await asyncio.sleep(0.01)
    busy_writer()
    first, failure, last = await asyncio.gather(*calls, return_exceptions=True)
    assert (first, last, type(failure).__name__) == (1, 1, "IntegrityError")
    assert db.read(keys) == ["a", "b", "held"]


@pytest.mark.sqlite_only
def test_a_function_that_swallows_a_rollback_commits_nothing_after_it(db):
    def carry_on(tx):
        insert("a")(tx)
        with suppress(sqlite3.IntegrityError):
            tx.execute("INSERT OR ROLLBACK INTO t VALUES ('a', 0)")
        insert("b")(tx)

    with pytest.raises(StorageError, match="rolled"):
        db.write(carry_on)
    assert db.read(keys) == []


async def test_reads_do_not_wait_for_the_writer(db, busy_writer):
    assert db.read(keys) == await db.aread(keys) == []


async def test_a_slow_read_does_not_hold_up_those_issued_with_it(db):
    release = threading.Event()
    before = asyncio.ensure_future(db.aread(keys))
    slow = asyncio.ensure_future(db.aread(lambda tx: release.wait(60)))
    after = asyncio.ensure_future(db.aread(keys))
    assert (await before, await after, slow.done()) == ([], [], False)
    release.set()
    assert await slow


def test_a_read_sees_one_snapshot(db):
    def twice(tx):
        first = keys(tx)
        with ThreadPoolExecutor() as pool:
            pool.submit(db.write, insert("meanwhile")).result()
        return first, keys(tx)

    assert db.read(twice) == ([], [])


async def test_a_cancelled_write_is_whole_or_absent_and_the_next_call_works(db):
    rng = random.Random(0)

    def pair(n):
        return lambda tx: (insert(f"{n} a", n)(tx), insert(f"{n} b", n)(tx))

    for n in range(100):
        task = asyncio.ensure_future(db.awrite(pair(n)))
        await asyncio.sleep(rng.choice([0, rng.random() / 1000]))
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        assert await db.awrite(insert(f"next {n}", -1)) == 1
    sizes = db.read(
        lambda tx: tx.execute("SELECT COUNT(*) FROM t WHERE n >= 0 GROUP BY n").fetchall()
    )
    assert set(sizes) == {(2,)}


def test_a_loop_that_ends_before_its_write_harms_nobody(db, busy_writer):
    async def abandon():
        task = asyncio.ensure_future(db.awrite(insert("abandoned")))
        await asyncio.sleep(0.01)
        return task

    asyncio.run(abandon())
    busy_writer()
    assert db.write(insert("next")) == 1


@pytest.mark.parametrize("outer", ["write", "read"])
@pytest.mark.parametrize("inner", ["write", "read"])
async def test_a_function_that_calls_the_database_gets_an_error(db, outer, inner):
    for nested in (
        lambda tx: getattr(db, inner)(keys),
        lambda tx: asyncio.run(getattr(db, f"a{inner}")(keys)),
    ):
        with pytest.raises(NestedTransaction, match="Use the tx"):
            getattr(db, outer)(nested)
        with pytest.raises(NestedTransaction):
            await getattr(db, f"a{outer}")(nested)


@pytest.mark.sqlite_only
def test_a_function_that_calls_another_instance_on_the_same_file_gets_an_error(db, open_memory):
    other = open_memory(enabled_plugins=[])
    with pytest.raises(NestedTransaction):
        db.write(lambda tx: other.db.write(insert("a")))


@pytest.mark.parametrize("statement", ["COMMIT", "ROLLBACK", "BEGIN"])
def test_a_function_cannot_end_its_transaction(db, statement):
    with pytest.raises(AgentMemoryError, match="transaction"):
        db.write(lambda tx: (insert("a")(tx), tx.execute(statement)))
    assert db.read(keys) == []


def test_a_read_cannot_write(db):
    with pytest.raises(AgentMemoryError, match="read-only"):
        db.read(insert("a"))


def test_a_transaction_is_of_no_use_after_its_function(db):
    with pytest.raises(AgentMemoryError, match="ended"):
        insert("late")(db.write(lambda tx: tx))


def test_a_half_read_cursor_blocks_no_commit_and_pins_no_snapshot(db):
    kept = [db.write(lambda tx: tx.execute("INSERT INTO t VALUES ('a', 0), ('b', 0) RETURNING k"))]
    kept.append(db.read(lambda tx: tx.execute("SELECT k FROM t")))
    db.write(insert("c"))
    assert db.read(keys) == ["a", "b", "c"]


def test_threads_lose_no_increment(db):
    db.write(insert("counter"))

    def increment(tx):
        (n,) = tx.execute("SELECT n FROM t").fetchone()
        tx.execute("UPDATE t SET n = ?", (n + 1,))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(db.write, [increment] * 400))
    assert db.read(lambda tx: tx.execute("SELECT n FROM t").fetchone()) == (400,)


def test_a_deferred_write_does_not_wait_and_lands_later(db, busy_writer):
    db.defer(insert("later"))
    busy_writer()
    wait_until(lambda: "later" in db.read(keys))


def test_closing_finishes_deferred_writes_and_refuses_more(db, open_memory):
    memory = open_memory(enabled_plugins=[])
    memory.db.defer(insert("last"))
    memory.close()
    assert db.read(keys) == ["last"]
    with pytest.raises(StorageError, match="closed"):
        memory.db.read(keys)


def test_an_erased_user_cannot_write_until_readmitted(db, open_memory):
    other = open_memory(enabled_plugins=[])
    other.erase_user(1)
    with pytest.raises(UserErased):
        db.write(insert("a"), user_id="1")
    with pytest.raises(UserErased):
        db.write(lambda tx: db.admit(tx, 1))
    db.write(insert("b"), user_id="10")
    assert (other.readmit_user("1"), other.readmit_user("1")) == (True, False)
    db.write(insert("c"), user_id=1)
    assert db.read(keys) == ["b", "c"]


async def test_aconnect_streams_rows_and_cannot_write(db):
    await db.awrite(lambda tx: tx.executemany("INSERT INTO t VALUES (?, 0)", [("a",), ("b",)]))
    async with db.aconnect() as connection:
        async with connection.execute("SELECT k FROM t WHERE n = ? ORDER BY k", (0,)) as cursor:
            assert [row async for row in cursor] == [("a",), ("b",)]
        with pytest.raises(Exception, match=r"read-?only"):
            await connection.execute("DELETE FROM t")


def test_a_sync_twin_has_the_signature_and_the_name_without_the_a():
    async def aadd(one: int, other: int = 2) -> int:
        return await offload(lambda: one + other)

    add = blocking(aadd)
    assert (add(1), asyncio.run(aadd(1)), add.__name__) == (3, 3, "add")
    assert inspect.signature(add) == inspect.signature(aadd)
    assert not inspect.iscoroutinefunction(add)


def test_a_sync_twin_that_needs_a_loop_says_so():
    async def anap():
        await asyncio.sleep(0)

    with pytest.raises(TypeError, match="only other twins"):
        blocking(anap)()
