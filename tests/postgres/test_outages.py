"""A server that stops, a network that fails, and a process that forks or just ends."""

import asyncio
import itertools
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_memory import StorageError
from agent_memory_user import UserMemory
from tests.checkpointer.graphs import chat, on
from tests.support import programs

pytestmark = pytest.mark.postgres_only


def keys(db):
    return {key for (key,) in db.read(lambda tx: tx.execute("SELECT k FROM t").fetchall())}


def insert(key):
    return lambda tx: tx.execute("INSERT INTO t VALUES (?, 1)", (key,))


def fill_the_pools(db):
    with ThreadPoolExecutor(8) as pool:
        for call in (db.read, db.write):
            list(pool.map(call, [lambda tx: tx.execute("SELECT pg_sleep(0.2)")] * 8))


async def test_a_stopped_server_fails_each_call_and_the_same_object_works_again(
    server, open_memory, caplog
):
    caplog.set_level(logging.DEBUG)
    memory = open_memory(server.new_database())
    memory.store.put(("a",), "before", {"n": 1})
    fill_the_pools(memory.db)
    server.stop()
    for _ in range(3):
        with pytest.raises(StorageError, match=f"127.0.0.1:{server.port}.*server is up"):
            memory.store.get(("a",), "before")
        with pytest.raises(StorageError, match="server is up"):
            await memory.store.aput(("a",), "during", {"n": 1})
    with pytest.raises(StorageError):
        async with memory.db.aconnect():
            pass
    assert memory.health()["store"]["status"] == "unhealthy"
    server.start()
    await memory.store.aput(("a",), "after", {"n": 1})
    assert {item.key for item in memory.store.search(("a",))} == {"before", "after"}
    assert server.password not in caplog.text


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_restart_between_calls_goes_unnoticed(server, open_db, mode):
    db = open_db(server.new_database())
    fill_the_pools(db)
    server.stop(mode)
    server.start()
    for key in "abcdefghij":
        db.write(insert(key))
        assert key in keys(db)


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_a_restart_under_load_loses_no_acknowledged_write(server, open_memory, mode):
    memory = open_memory(server.new_database())
    counted, remembered, failures, done = [], [], [], threading.Event()

    def work(name):
        for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            try:
                remembered.append(UserMemory(memory, name).remember(f"Fact {number}"))
                memory.store.update(("all",), "n", lambda v: {"n": v["n"] + 1}, default={"n": 0})
                counted.append(name)
            except StorageError as error:
                failures.append(str(error))
                time.sleep(0.02)

    def wait_for_more(events):
        enough = len(events) + 20
        programs.wait_until(lambda: len(events) >= enough)

    with ThreadPoolExecutor(8) as pool:
        workers = [pool.submit(work, name) for name in "abcdefgh"]
        try:
            for _ in range(2):
                wait_for_more(counted)
                server.stop(mode)
                wait_for_more(failures)
                server.start()
            wait_for_more(counted)
        finally:
            done.set()
    for worker in workers:
        worker.result()
    kept = {entry.id for name in "abcdefgh" for entry in UserMemory(memory, name).list_memories()}
    assert kept >= set(remembered)
    in_doubt = sum("may or may not" in failure for failure in failures)
    assert 0 <= memory.store.get(("all",), "n").value["n"] - len(counted) <= in_doubt


def test_a_commit_whose_answer_is_lost_is_reported_and_not_repeated(relay, open_db):
    db = open_db(relay.url)
    db.write(insert("a"))
    relay.drop_answer = b"COMMIT"
    with pytest.raises(StorageError, match="may or may not have been saved"):
        db.write(lambda tx: tx.execute("UPDATE t SET n = n + 1"))
    assert db.read(lambda tx: tx.execute("SELECT n FROM t").fetchall()) == [(2,)]


async def test_a_shared_commit_whose_answer_is_lost_is_repeated_for_nobody(relay, open_db):
    def add_one(tx, items):
        tx.execute("UPDATE t SET n = n + ?", (len(items),))
        return items

    db = open_db(relay.url)
    db.write(insert("a"))
    for adds in (db.batched_write(add_one), db.batched_write(add_one, fast=add_one)):
        relay.drop_answer = b"COMMIT"
        errors = await asyncio.gather(*map(adds.acall, range(3)), return_exceptions=True)
        assert all("may or may not have been saved" in str(error) for error in errors)
    assert db.read(lambda tx: tx.execute("SELECT n FROM t").fetchall()) == [(7,)]


def test_a_fast_write_is_not_risked_on_a_connection_that_was_long_silent(
    relay, open_db, monkeypatch
):
    def add_one(tx, items):
        tx.execute("UPDATE t SET n = n + 1")
        return items

    db = open_db(relay.url)
    db.write(insert("a"))
    monkeypatch.setattr("agent_memory_postgres.transaction._TRUSTED_IDLE", 0)
    relay.drop_answer = b"BEGIN"
    db.batched_write(add_one, fast=add_one).call(1)
    assert db.read(lambda tx: tx.execute("SELECT n FROM t").fetchall()) == [(2,)]


def test_a_restart_between_fast_writes_goes_unnoticed(server, open_memory):
    store = open_memory(server.new_database()).store
    for mode in ("fast", "immediate"):
        store.put(("a",), "key", {"mode": None})
        assert store.get(("a",), "key")
        server.stop(mode)
        server.start()
        store.put(("a",), "key", {"mode": mode})
        assert store.get(("a",), "key").value == {"mode": mode}


def test_a_connection_lost_before_the_commit_costs_only_a_new_attempt(relay, open_db):
    db = open_db(relay.url)
    db.write(insert("a"))
    relay.drop_answer = b"UPDATE 1"
    assert db.write(lambda tx: tx.execute("UPDATE t SET n = n + 1").rowcount) == 1
    for relay.drop_answer in (b"SELECT 1", b"COMMIT"):
        assert db.read(lambda tx: tx.execute("SELECT n FROM t").fetchall()) == [(2,)]
        assert relay.drop_answer is None


def test_changes_cost_no_round_trip_of_their_own(relay, open_db):
    db = open_db(relay.url)

    def look_then_change(tx):
        tx.execute("SELECT COUNT(*) FROM t").fetchone()
        for key in "abcdefgh":
            insert(key)(tx)

    before = relay.round_trips
    db.write(look_then_change)
    assert relay.round_trips - before == 2


async def test_a_shared_read_and_a_fast_write_take_one_round_trip_each(relay, open_memory):
    memory = open_memory(relay.url)
    graph, store = chat(memory.checkpointer), memory.store
    users = [f"user {n}" for n in range(8)]

    async def round_trips(call):
        before = relay.round_trips
        await asyncio.gather(*map(call, users))
        return relay.round_trips - before

    await round_trips(lambda user: graph.ainvoke({"messages": "Hello"}, on(user, user)))
    assert await round_trips(lambda user: store.aput(("users", user), "k", {"n": 1})) == 1
    # The read's COMMIT also asks for an answer, but nobody waits for that.
    assert await round_trips(lambda user: store.aget(("users", user), "k")) <= 2
    turn = await round_trips(lambda user: graph.ainvoke({"messages": "Again"}, on(user, user)))
    assert turn < 2 * len(users)


def test_a_server_turned_read_only_refuses_writes_until_it_is_mended(open_db, db_url, outsider):
    db = open_db(db_url)
    setting = f"ALTER DATABASE {outsider.info.dbname} SET default_transaction_read_only"
    outsider.execute(f"{setting} = on")
    outsider.execute(
        "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity"
        " WHERE datname = current_database() AND pid <> pg_backend_pid()"
    )
    with pytest.raises(StorageError, match="primary"):
        db.write(insert("a"))
    assert keys(db) == set()
    outsider.execute(f"{setting} = off")
    db.write(insert("a"))


def test_commits_are_durable_even_where_the_default_is_not(open_db, db_url, outsider):
    outsider.execute(f"ALTER DATABASE {outsider.info.dbname} SET synchronous_commit = off")
    shown = open_db(db_url).write(lambda tx: tx.execute("SHOW synchronous_commit").fetchone())
    assert shown == ("on",)


def test_doctor_finds_an_invalid_index(cli, memory, outsider):
    outsider.execute(
        "UPDATE pg_index SET indisvalid = false"
        " WHERE indexrelid = 'search_documents_by_user'::regclass"
    )
    done = cli("doctor", check=False)
    assert done.returncode == 1 and "REINDEX INDEX search_documents_by_user" in done.stdout


def test_one_bad_deferred_write_does_not_take_the_others_with_it(
    open_db, db_url, open_memory, logged
):
    db, go_on = open_db(db_url), threading.Event()
    memory = open_memory(enabled_plugins=[])
    memory.db.defer(lambda tx: go_on.wait(60))
    for key in "abacd":
        memory.db.defer(insert(key))
    go_on.set()
    memory.close()
    assert keys(db) == set("abcd")
    assert [line["event"] for line in logged] == ["deferred_write_failed"]


def test_deferred_writes_do_not_keep_a_memory_open_while_the_server_is_down(
    server, open_memory, logged
):
    memory = open_memory(server.new_database())
    server.stop()
    for key in range(200):
        memory.db.defer(insert(key))
    memory.close()
    assert [line["event"] for line in logged] == ["deferred_write_failed"] * 200


def test_a_forked_child_and_its_parent_both_work_and_exit_unclosed(db, db_url):
    process = programs.start(
        """
        import asyncio, os, sys, warnings
        from agent_memory import AgentMemory

        warnings.filterwarnings("ignore", ".*fork")
        db = AgentMemory(sys.argv[1], enabled_plugins=[]).db

        def work(name):
            insert = "INSERT INTO t VALUES (?, 1)"
            asyncio.run(db.awrite(lambda tx: tx.execute(insert, (name,)), user_id="ann"))
            db.defer(lambda tx: tx.execute(insert, (f"deferred {name}",)))
            return db.read(lambda tx: tx.execute("SELECT pg_backend_pid()").fetchone())

        backend = work("before")
        if not os.fork():
            assert work("child") != backend
            sys.exit()
        assert os.wait()[1] == 0
        assert work("after") == backend
        """,
        f"{db_url}?pool_size=1",
    )
    assert process.communicate(timeout=200) == ("", "") and process.returncode == 0
    names = {"before", "child", "after"}
    assert keys(db) == names | {f"deferred {name}" for name in names}


def test_a_memory_that_is_dropped_unclosed_gives_its_connections_back(db_url, outsider):
    import gc

    from agent_memory import AgentMemory

    AgentMemory(db_url, enabled_plugins=[])
    count = "SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database()"
    programs.wait_until(lambda: gc.collect() >= 0 and outsider.execute(count).fetchone() == (1,))


async def test_nothing_blocks_the_event_loop(open_memory):
    from blockbuster import blockbuster_ctx

    with blockbuster_ctx() as guard:
        # As in `langgraph dev`, the loop may wait for a worker.
        for name in ("threading.Lock.acquire", "threading.Lock.acquire_lock"):
            guard.functions[name].deactivate()
        memory = open_memory(enabled_plugins=[])
        await memory.db.awrite(lambda tx: tx.execute("CREATE TABLE t (k TEXT, n INTEGER)"))
        memory.db.write(
            lambda tx: tx.executemany("INSERT INTO t VALUES ('k', ?)", zip(range(1200)))
        )
        memory.db.defer(lambda tx: None)
        async with memory.db.aconnect() as connection:
            async with connection.execute("SELECT n FROM t WHERE k = ? ORDER BY n", ("k",)) as rows:
                assert await rows.fetchone() == (0,)
                assert len(await rows.fetchmany(600)) == 600
                assert [n async for (n,) in rows] == list(range(601, 1200))
            assert await connection.execute_fetchall("SELECT COUNT(*) FROM t") == [(1200,)]
        await memory.aclose()
