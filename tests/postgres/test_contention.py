"""Writes that meet: in one process, and across replicas."""

import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_memory import StorageError, UserErased
from agent_memory_user import UserMemory
from tests.checkpointer.graphs import chat, contents, on, say
from tests.support import programs

pytestmark = pytest.mark.postgres_only


def rows(db):
    return dict(db.read(lambda tx: tx.execute("SELECT k, n FROM t").fetchall()))


@contextlib.contextmanager
def held_open(db, sql, **options):
    """A write that has run `sql`, and commits when the block ends."""
    started, go_on = threading.Event(), threading.Event()

    def write(tx):
        assert tx.execute(sql).rowcount
        started.set()
        assert go_on.wait(120)

    with ThreadPoolExecutor() as pool:
        outcome = pool.submit(db.write, write, **options)
        assert started.wait(60)
        try:
            yield outcome
        finally:
            go_on.set()


def together(count, fn):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(fn, range(count)))


def test_nobody_waits_for_another_users_open_write(db, memory):
    with held_open(memory.db, "INSERT INTO t VALUES ('alice', 1)", user_id="alice") as alice:
        UserMemory(memory, "bob").remember("Bob likes tea")
        memory.store.put(("users", "bob"), "drink", {"name": "tea"})
        say(chat(memory.checkpointer), on("bob's", "bob"), "Hello")
        assert rows(memory.db) == {}
        assert not alice.done()
    alice.result()
    assert rows(db) == {"alice": 1}


def test_blocked_writes_do_not_keep_the_connections_from_others(open_db, db_url):
    db = open_db(f"{db_url}?pool_size=2")
    db.write(lambda tx: tx.execute("INSERT INTO t VALUES ('alice', 0)"))
    add_one = "UPDATE t SET n = n + 1 WHERE k = 'alice'"
    with ThreadPoolExecutor() as pool, held_open(db, add_one):
        blocked = [pool.submit(db.write, lambda tx: tx.execute(add_one)) for _ in range(3)]
        time.sleep(0.1)
        db.write(lambda tx: tx.execute("INSERT INTO t VALUES ('bob', 1)"))
        assert not any(write.done() for write in blocked)
    assert rows(db) == {"alice": 4, "bob": 1}


def test_two_writes_cannot_both_act_on_what_the_other_changes(db):
    both_looked = threading.Barrier(2)

    def take_the_only_seat(number):
        waits = [both_looked.wait]

        def take(tx):
            free = tx.execute("SELECT COUNT(*) FROM t").fetchone() == (0,)
            if waits:
                waits.pop()(60)
            return free and bool(tx.execute("INSERT INTO t VALUES (?, 1)", (str(number),)))

        return db.write(take)

    assert sorted(together(2, take_the_only_seat)) == [False, True]
    assert len(rows(db)) == 1


def test_a_clash_is_retried_even_if_the_function_wraps_its_error(db, outsider):
    db.write(lambda tx: tx.execute("INSERT INTO t VALUES ('a', 0)"))
    rivals = ["UPDATE t SET n = 10"]

    def add_one(tx):
        (n,) = tx.execute("SELECT n FROM t").fetchone()
        if rivals:
            outsider.execute(rivals.pop())
        try:
            return tx.execute("UPDATE t SET n = ? RETURNING n", (n + 1,)).fetchone()
        except Exception as error:
            raise RuntimeError("my own error") from error

    assert db.write(add_one) == (11,)


def test_a_race_for_a_key_is_not_reported_as_a_duplicate(db):
    rivals = [lambda tx: tx.execute("INSERT INTO t VALUES ('a', 1) ON CONFLICT DO NOTHING")]

    def insert_if_absent(tx):
        absent = not tx.execute("SELECT 1 FROM t WHERE k = 'a'").fetchall()
        if rivals:
            together(1, lambda _: db.write(rivals.pop()))
        if absent:
            tx.execute("INSERT INTO t VALUES ('a', 2)")

    db.write(insert_if_absent)
    assert rows(db) == {"a": 1}


def test_a_row_that_is_deleted_and_made_again_is_not_found_twice(db, outsider):
    outsider.execute("INSERT INTO t VALUES ('a', 1)")

    def renew(tx):
        tx.execute("SELECT 1").fetchone()
        outsider.execute("DELETE FROM t")
        tx.execute("INSERT INTO t VALUES ('a', 2) ON CONFLICT DO NOTHING")
        return tx.execute("SELECT (SELECT n FROM t WHERE k = 'a')").fetchone()

    assert db.write(renew) == (2,)


def test_a_read_sees_one_snapshot(db):
    def look_twice(tx):
        before = tx.execute("SELECT COUNT(*) FROM t").fetchone()
        together(1, lambda _: db.write(lambda tx: tx.execute("INSERT INTO t VALUES ('a', 1)")))
        return before, tx.execute("SELECT COUNT(*) FROM t").fetchone()

    assert db.read(look_twice) == ((0,), (0,))


def test_a_slow_write_is_not_starved_by_quick_ones(db):
    db.write(lambda tx: tx.execute("INSERT INTO t VALUES ('a', 0)"))
    done = threading.Event()

    def add(tx, amount, pause):
        (n,) = tx.execute("SELECT n FROM t WHERE k = 'a'").fetchone()
        time.sleep(pause)
        tx.execute("UPDATE t SET n = ? WHERE k = 'a'", (n + amount,))

    def work(number):
        if number == 0:
            try:
                db.write(lambda tx: add(tx, 1_000_000, 0.4))
            finally:
                done.set()
            return 1_000_000
        count = 0
        while not done.is_set():
            db.write(lambda tx: add(tx, 1, 0))
            count += 1
        return count

    total = sum(together(4, work))
    assert rows(db) == {"a": total} and total > 1_000_000


def test_a_write_gets_its_turn_among_writes_that_run_alone(db):
    running, done = threading.Event(), threading.Event()

    def run_alone():
        while not done.is_set():
            db.engine.migrate(lambda tx: running.set() or done.wait(0.4))

    with ThreadPoolExecutor() as pool:
        others = [pool.submit(run_alone) for _ in range(2)]
        try:
            assert running.wait(60)
            db.write(lambda tx: tx.execute("INSERT INTO t VALUES ('a', 1)"))
        finally:
            done.set()
    assert [other.result() for other in others] == [None, None]
    assert rows(db) == {"a": 1}


def test_many_users_on_new_tables_need_few_attempts(db):
    attempts = []

    def append(tx, user):
        attempts.append(user)
        mine = "SELECT COUNT(*) FROM t WHERE k >= ? AND k < ?"
        (count,) = tx.execute(mine, (f"{user}/", f"{user}0")).fetchone()
        tx.execute("INSERT INTO t VALUES (?, 1)", (f"{user}/{count}",))

    def work(user):
        for _ in range(5):
            db.write(lambda tx: append(tx, user), user_id=user)

    together(64, work)
    assert len(rows(db)) == 320
    assert len(attempts) < 5 * 320


def test_the_steps_of_one_chat_do_not_clash(memory, outsider):
    say(chat(memory.checkpointer), on("one"), *"abcdefghij")
    memory.close()
    ours = "pg_stat_database WHERE datname = current_database()"
    programs.wait_until(
        lambda: outsider.execute(f"SELECT numbackends FROM {ours}").fetchone()[0] == 1
    )
    assert outsider.execute(f"SELECT xact_rollback FROM {ours}").fetchone()[0] < 3


def test_a_write_in_flight_cannot_outlive_its_users_erasure(memory, open_memory):
    UserMemory(memory, "alice").remember("Alice likes tea")
    insert = "INSERT INTO user_turns VALUES ('alice', 'id', 'session', 0, 0, 'user', 'secret')"
    with held_open(memory.db, insert, user_id="alice") as write:
        open_memory().erase_user("alice")
    with pytest.raises(UserErased):
        write.result()
    assert UserMemory(memory, "alice").sessions() == []


def test_a_lock_that_is_never_released_is_a_storage_error(db, outsider, monkeypatch):
    monkeypatch.setattr("agent_memory_postgres.retry.PATIENCE", 0.5)
    with outsider.transaction():
        outsider.execute("LOCK TABLE t IN EXCLUSIVE MODE")
        with pytest.raises(StorageError, match="pg_stat_activity"):
            db.write(lambda tx: tx.execute("INSERT INTO t VALUES ('a', 1)"))
    db.write(lambda tx: tx.execute("INSERT INTO t VALUES ('a', 1)"))


def test_a_full_server_leaves_a_pool_with_what_it_has(open_db, db_url, outsider):
    role = f"few_{outsider.info.dbname}"
    outsider.execute(
        f"CREATE ROLE {role} LOGIN CONNECTION LIMIT 4 PASSWORD '{outsider.info.password}'"
    )
    outsider.execute(f"GRANT CREATE ON SCHEMA public TO {role}")
    db = open_db(db_url.replace("tester", role))

    def slow_insert(tx, number):
        tx.execute("INSERT INTO t VALUES (?, 1)", (str(number),))
        time.sleep(0.05)

    together(24, lambda number: db.write(lambda tx: slow_insert(tx, number)))
    assert len(rows(db)) == 24


REPLICA = """
    import sys
    from agent_memory import AgentMemory
    from agent_memory_user import UserMemory
    from tests.checkpointer.graphs import chat, on, say

    url, name = sys.argv[1:]
    print("loaded", flush=True)
    input()
    memory = AgentMemory(url)
    assert all(health["status"] == "healthy" for health in memory.health().values())
    graph, user = chat(memory.checkpointer), UserMemory(memory, "alice")
    for number in range(25):
        memory.store.update(("counters",), "all", lambda v: {"n": v["n"] + 1}, default={"n": 0})
        user.remember(f"Everyone knows fact {number}")
        user.add_turn("shared", "user", f"{name} {number}")
        if number % 5 == 0:
            with memory.checkpointer.hold(f"thread {number % 2}", timeout=120):
                say(graph, on(f"thread {number % 2}", "alice"), f"{name} {number}")
"""


def start_together(source, url, names):
    processes = [programs.start(source, url, name) for name in names]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        programs.tell(process)
    return [programs.finish(process) for process in processes]


def test_four_replicas_start_at_once_and_share_threads_a_counter_and_a_user(db_url, open_memory):
    start_together(REPLICA, db_url, "abcd")
    memory = open_memory()
    user, graph = UserMemory(memory, "alice"), chat(memory.checkpointer)
    assert memory.store.get(("counters",), "all").value == {"n": 100}
    assert len(user.list_memories()) == 25
    assert len({turn.text for turn in user.session_history("shared")}) == 100
    said = [
        text for n in (0, 1) for text in contents(graph.get_state(on(f"thread {n}")).values)[::2]
    ]
    assert sorted(said) == sorted(f"{name} {n}" for name in "abcd" for n in range(0, 25, 5))


SLOW_PLUGIN = """
    import pathlib, sys, time
    from agent_memory import AgentMemory, MemoryPlugin, Migration, hookimpl

    def alone(what):
        mark = pathlib.Path(what)
        mark.touch(exist_ok=False)
        time.sleep(0.5)
        mark.unlink()
        print(what)

    class Slow(MemoryPlugin):
        name = "slow"

        @hookimpl
        def memory_migrations(self):
            return [Migration("create", lambda tx: alone("migrated"))]

        @hookimpl
        def memory_sweep(self):
            alone("swept")

    print("loaded", flush=True)
    input()
    memory = AgentMemory(sys.argv[1], enabled_plugins=[])
    memory.plugins.register(Slow)
    assert memory.plugins.enable("slow")
    memory.sweep()
"""


def test_one_replica_migrates_and_one_sweeps_at_a_time(db_url):
    events = "".join(start_together(SLOW_PLUGIN, db_url, "abcd")).split()
    assert sorted(events) == ["migrated", *["swept"] * 4]
