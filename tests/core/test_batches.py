"""Calls that wait together and share a function, on either engine."""

import asyncio
import contextvars
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_memory import Event, InvalidInput, MemoryPlugin, StorageError, UserErased, hookimpl
from tests.support import programs

SET = "INSERT INTO t VALUES (?, ?) ON CONFLICT (k) DO UPDATE SET n = excluded.n"


@pytest.fixture
def memory(open_memory):
    memory = open_memory(enabled_plugins=[])
    memory.db.write(lambda tx: tx.execute("CREATE TABLE t (k TEXT PRIMARY KEY, n INTEGER)"))
    return memory


@pytest.fixture
def db(memory):
    return memory.db


def rows(db):
    return dict(db.read(lambda tx: tx.execute("SELECT k, n FROM t").fetchall()))


def store(tx, pairs):
    tx.executemany(SET, pairs)
    return [n for _, n in pairs]


def put_all(puts, pairs):
    return asyncio.gather(*(puts.acall(pair, [pair[0]]) for pair in pairs), return_exceptions=True)


async def test_calls_that_wait_together_share_one_function_call(db):
    sizes = []

    def fetch(tx, keys):
        sizes.append(len(keys))
        cursors = [tx.execute("SELECT n FROM t WHERE k = ?", (key,)) for key in keys]
        return [row[0] if (row := c.fetchone()) else KeyError("none") for c in cursors]

    puts = db.batched_write(lambda tx, pairs: sizes.append(len(pairs)) or store(tx, pairs))
    assert await put_all(puts, [("a", 1), ("b", 2), ("c", 3)]) == [1, 2, 3]
    gets = db.batched_read(fetch)
    a, missing, c = await asyncio.gather(*map(gets.acall, "axc"), return_exceptions=True)
    assert (a, type(missing), c) == (1, KeyError, 3)
    assert puts.call(("a", 4), ["a"]) == gets.call("a") == 4
    assert sizes == [3, 3, 1, 1]


def from_threads(db, fn, pairs):
    """The size of each batch, and each outcome, of calls that wait behind one of their subject."""
    sizes, go_on = [], threading.Event()

    def slow(tx, items):
        sizes.append(len(items))
        assert go_on.wait(60)
        return fn(tx, items)

    puts = db.batched_write(slow)
    with ThreadPoolExecutor(len(pairs) + 1) as pool:
        pool.submit(puts.call, ("first", 1), ["subject"])
        programs.wait_until(lambda: sizes)
        calls = [pool.submit(puts.call, pair, ["subject"]) for pair in pairs]
        programs.wait_until(lambda: len(puts._lines[frozenset(["subject"])].waiting) == len(pairs))
        go_on.set()
    return sizes, [type(call.exception()) if call.exception() else call.result() for call in calls]


def test_threads_that_write_one_subject_share_one_function_call(db):
    assert from_threads(db, store, [("a", 1), ("b", 2), ("c", 3)]) == ([1, 3], [1, 2, 3])
    assert rows(db) == {"first": 1, "a": 1, "b": 2, "c": 3}


def test_of_threads_that_share_a_batch_only_the_one_at_fault_fails(db):
    def picky(tx, pairs):
        return [6 // n for n in store(tx, pairs)]

    _, outcomes = from_threads(db, picky, [("a", 1), ("b", 0), ("c", 3)])
    assert outcomes == [6, ZeroDivisionError, 2]
    assert rows(db) == {"first": 1, "a": 1, "c": 3}


def test_an_interrupted_thread_leaves_no_other_waiting_or_believing_in_its_write(db):
    def interrupted(tx, pairs):
        if len(pairs) > 1:
            raise KeyboardInterrupt
        return store(tx, pairs)

    _, outcomes = from_threads(db, interrupted, [("a", 1), ("b", 2)])
    assert set(outcomes) == {KeyboardInterrupt, StorageError}


async def test_a_write_that_lingers_shares_the_next_commit_or_goes_alone_in_time(db):
    sizes = []
    puts = db.batched_write(lambda tx, pairs: sizes.append(len(pairs)) or store(tx, pairs))
    for call in (
        puts.acall,
        lambda *args, **options: asyncio.to_thread(puts.call, *args, **options),
    ):
        assert await call(("a", 0), ["s"], linger=0.001) == 0
        first = asyncio.ensure_future(call(("a", 1), ["s"], linger=60))
        await asyncio.sleep(0.2)
        assert rows(db)["a"] == 0
        assert await asyncio.gather(first, call(("a", 2), ["s"])) == [1, 2]
        assert rows(db)["a"] == 2
    assert sizes == [1, 2, 1, 2]


async def test_only_the_caller_at_fault_fails_and_the_rest_keep_their_order(db):
    def picky(tx, pairs):
        store(tx, pairs)
        return [1 // n for _, n in pairs]

    pairs = [(key, n) for n in range(1, 21) for key in "ab"]
    pairs.insert(7, ("c", 0))
    results = await put_all(db.batched_write(picky), pairs)
    assert [n for n, result in enumerate(results) if isinstance(result, Exception)] == [7]
    assert rows(db) == {"a": 20, "b": 20}


async def test_a_slow_preparation_keeps_back_its_own_subject_alone(db):
    go_on = asyncio.Event()

    async def prepare(pairs):
        if ("a", 1) in pairs:
            await go_on.wait()

    puts = db.batched_write(store, prepare=prepare)
    first = asyncio.create_task(puts.acall(("a", 1), ["a"]))
    await asyncio.sleep(0.01)
    second = asyncio.create_task(puts.acall(("a", 2), ["a"]))
    await puts.acall(("b", 1), ["b"])
    assert rows(db) == {"b": 1}
    go_on.set()
    await asyncio.gather(first, second)
    assert rows(db) == {"a": 2, "b": 1}


async def test_a_cancelled_call_does_not_keep_its_subject_waiting_for_its_preparation(db):
    async def prepare(pairs):
        if ("a", 1) in pairs:
            await asyncio.Event().wait()

    puts = db.batched_write(store, prepare=prepare)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(puts.acall(("a", 1), ["a"]), 0.01)
    assert await asyncio.wait_for(puts.acall(("a", 2), ["a"]), 60) == 2


async def test_a_fast_write_whose_guess_is_wrong_leaves_nothing_behind(db):
    ways = []

    def fast(tx, guesses):
        ways.append("fast")
        tx.execute("INSERT INTO t VALUES (?, 0)", (f"guessed {guesses[0]}",))
        db.expect(tx, "UPDATE t SET n = n + 1 WHERE k = 'a' AND n = ?", guesses, rows=1)
        db.expect(tx, "SELECT 1 FROM t WHERE k = 'none'", rows=0)
        return [None]

    def careful(tx, guesses):
        ways.append("careful")
        return [tx.execute("UPDATE t SET n = n + 1 WHERE k = 'a'").rowcount]

    db.write(lambda tx: tx.execute(SET, ("a", 1)))
    add_one = db.batched_write(careful, fast=fast)
    assert [await add_one.acall(guess, ["a"]) for guess in (1, 7)] == [None, 1]
    assert (ways, rows(db)) == (["fast", "fast", "careful"], {"a": 3, "guessed 1": 0})


async def test_a_fast_write_refuses_an_erased_user_and_lists_a_new_one(memory, db):
    def admitted(tx, pairs):
        db.admit(tx, *(user for user, _ in pairs))
        return store(tx, pairs)

    memory.erase_user("gone", scrub=False)
    results = await put_all(db.batched_write(admitted, fast=admitted), [("gone", 1), ("ann", 2)])
    assert isinstance(results[0], UserErased) and rows(db) == {"ann": 2}
    await db.batched_write(admitted, fast=admitted).acall(("bob", 3))
    assert memory.list_users() == ["ann", "bob"]


@pytest.mark.parametrize("later", ["write", "awrite", "call", "acall", "defer"])
async def test_no_write_overtakes_one_that_was_cancelled_in_a_shared_batch(db, later):
    started, go_on = threading.Event(), threading.Event()

    def slow(tx, pairs):
        started.set()
        assert go_on.wait(60)
        return store(tx, pairs)

    puts, others = db.batched_write(slow, fast=slow), db.batched_write(store)
    kept, cancelled = (asyncio.create_task(puts.acall((key, 1), [key])) for key in "ab")
    assert await asyncio.to_thread(started.wait, 60)
    cancelled.cancel()
    threading.Timer(0.2, go_on.set).start()
    if later == "defer":
        db.defer(lambda tx: store(tx, [("b", 2)]))
    elif later.endswith("call"):
        outcome = getattr(others, later)(("b", 2), ["b"])
    else:
        outcome = getattr(db, later)(lambda tx: store(tx, [("b", 2)]), subject="b")
    if later.startswith("a"):
        await outcome
    await kept
    programs.wait_until(lambda: rows(db) == {"a": 1, "b": 2})


async def test_a_call_cancelled_before_its_batch_leaves_is_not_written(db):
    puts = db.batched_write(store)
    kept, cancelled = (asyncio.create_task(puts.acall((key, 1), [key])) for key in "ab")
    await asyncio.sleep(0)
    cancelled.cancel()
    await kept
    assert rows(db) == {"a": 1}


async def test_a_shared_batch_sees_no_callers_context_and_a_lone_call_its_own(db):
    who = contextvars.ContextVar("who", default=None)
    asks = db.batched_write(lambda tx, items: [who.get()] * len(items))
    who.set("ann")
    assert await asyncio.gather(asks.acall(1), asks.acall(2)) == [None, None]
    assert await asks.acall(1) == "ann"


async def test_events_of_shared_deferred_and_exclusive_writes_are_told_once(open_memory, db):
    heard = []

    class Listener(MemoryPlugin):
        name = "listener"

        @hookimpl
        def memory_event(self, event):
            heard.append(event.id)

    db = open_memory(enabled_plugins=["listener"], plugins=[Listener]).db

    def announce(tx, ids):
        for id_ in ids:
            db.announce(tx, Event("memory_stored", None, id_))
        return ["abcde".index(id_) for id_ in ids]

    puts = db.batched_write(announce, fast=announce)
    await asyncio.gather(*map(puts.acall, "abx"), return_exceptions=True)
    await db.awrite(lambda tx: announce(tx, "c"), "ann", exclusive=True)
    await db.awrite(lambda tx: announce(tx, "d"))
    for id_ in "xe":
        db.defer(lambda tx, id_=id_: announce(tx, id_))
    programs.wait_until(lambda: "e" in heard)
    assert sorted(heard) == list("abcde")


@pytest.mark.parametrize("method", ["read", "write", "aread", "awrite"])
async def test_an_async_function_is_refused(db, method):
    async def insert(tx):
        tx.execute(SET, ("a", 1))

    for fn in (insert, lambda tx: insert(tx)):
        with pytest.raises(InvalidInput, match="async"):
            await getattr(db, method)(fn)
