"""A long write holds up its own user, and nobody else."""

import asyncio
import contextlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_memory import MemoryPlugin, Migration, UserErased, hookimpl
from agent_memory_user import UserMemory
from tests.checkpointer.graphs import chat, on, say
from tests.postgres.test_contention import held_open, rows
from tests.support import programs

pytestmark = pytest.mark.postgres_only


def with_slow_plugin(memory, meanwhile):
    """Its import and erasure read the whole table `t`, call `meanwhile`, and change a row."""

    def slowly(tx):
        tx.execute("SELECT COUNT(*) FROM t").fetchone()
        meanwhile()
        tx.execute("INSERT INTO t VALUES ('alice', 1) ON CONFLICT (k) DO UPDATE SET n = t.n + 1")

    class Slow(MemoryPlugin):
        name = "slow"

        @hookimpl
        def memory_import(self, tx):
            slowly(tx)

        @hookimpl
        def memory_erase(self, tx):
            slowly(tx)

    memory.plugins.register(Slow)
    assert memory.plugins.enable("slow")
    return memory


LONG_WRITES = {
    "import": lambda memory: memory.import_user(
        {"format": 1, "user_id": "alice", "plugins": {"slow": {}}}
    ),
    "erasure": lambda memory: memory.erase_user("alice", scrub=False),
}


@pytest.mark.parametrize("work", LONG_WRITES)
def test_other_users_write_all_through_it_and_it_still_ends(db, open_memory, work):
    other, numbers = open_memory(), itertools.count()
    graph = chat(other.checkpointer)

    def bob():
        def count_and_add(tx):  # Which the server takes for a clash with the long write.
            tx.execute("SELECT COUNT(*) FROM t").fetchone()
            tx.execute("INSERT INTO t VALUES (?, 1)", (f"bob {next(numbers)}",))

        other.db.write(count_and_add, "bob")
        UserMemory(other, "bob").remember("Bob likes tea")
        other.store.put(("users", "bob"), "drink", {"name": "tea"})
        say(graph, on("bob's", "bob"), "Hello")

    with ThreadPoolExecutor(1) as pool:
        LONG_WRITES[work](with_slow_plugin(open_memory(), lambda: pool.submit(bob).result(20)))
    assert rows(db)["alice"] == 1


def test_a_write_of_its_user_that_began_before_it_ended_is_run_again(db, open_memory):
    seen, imported = [], threading.Event()
    memory = with_slow_plugin(open_memory(), lambda: programs.wait_until(lambda: seen))

    def look(tx):
        seen.append(tx.execute("SELECT COUNT(*) FROM t").fetchone()[0])
        assert imported.wait(60)

    UserMemory(memory, "alice").remember("Alice likes tea")
    with ThreadPoolExecutor() as pool:
        write = pool.submit(db.write, look, "alice")
        LONG_WRITES["import"](memory)
        imported.set()
        write.result()
    assert seen == [0, 1]


async def test_a_batch_does_not_wait_for_one_of_its_users_erasure(db, open_memory):
    started, go_on = threading.Event(), threading.Event()
    eraser = with_slow_plugin(open_memory(), lambda: started.set() or go_on.wait(60))
    store = open_memory().store
    erasure = asyncio.create_task(eraser.aerase_user("alice", scrub=False))
    assert await asyncio.to_thread(started.wait, 60)
    alice, bob = (
        asyncio.create_task(store.aput(("users", name), "k", {})) for name in ("alice", "bob")
    )
    await bob
    assert not (alice.done() or erasure.done())
    go_on.set()
    await erasure
    with pytest.raises(UserErased):
        await alice


async def test_a_hundred_writes_behind_one_users_open_write_hold_up_nobody_else(db):
    db.write(lambda tx: tx.execute("INSERT INTO t VALUES ('alice', 0)"))
    add_one, threads = "UPDATE t SET n = n + 1 WHERE k = 'alice'", set()

    def blocked(tx):
        threads.add(threading.get_ident())
        tx.execute(add_one)

    with held_open(db, add_one, user_id="alice"):
        queued = [asyncio.create_task(db.awrite(blocked, "alice")) for _ in range(100)]
        await asyncio.to_thread(programs.wait_until, lambda: threads)
        await db.awrite(lambda tx: tx.execute("INSERT INTO t VALUES ('bob', 1)"), "bob")
        assert len(threads) <= 2 and not any(write.done() for write in queued)
    await asyncio.gather(*queued)
    assert rows(db) == {"alice": 101, "bob": 1}


def test_an_application_in_another_schema_shares_no_lock(open_memory, db_url, outsider):
    outsider.execute("CREATE SCHEMA one; CREATE SCHEMA two")
    one, two = (open_memory(f"{db_url}?options=-csearch_path%3D{name}") for name in ("one", "two"))

    def work():
        UserMemory(two, "alice").remember("Alice likes tea")
        two.store.put(("users", "alice"), "drink", {"name": "tea"})

    def meanwhile(tx):
        tx.execute("SELECT 1")
        pool.submit(work).result(20)

    class Migrating(MemoryPlugin):
        name = "migrating"

        @hookimpl
        def memory_migrations(self):
            return [Migration("create", meanwhile)]

    with ThreadPoolExecutor(1) as pool:
        one.plugins.register(Migrating)
        assert one.plugins.enable("migrating")
        one.db.write(meanwhile, "alice", exclusive=True)


WRITERS = """
    import asyncio, itertools, sys
    from agent_memory import AgentMemory, UserErased
    from tests.checkpointer.graphs import chat, on
    from tests.postgres.replicas import in_processes

    url, users = sys.argv[1], sys.argv[2:]

    async def until_erased(write):
        for number in itertools.count():
            try:
                await write(number)
            except UserErased:
                return

    async def work(name):
        memory = AgentMemory(url)
        graph, store = chat(memory.checkpointer), memory.store

        def writes(user):
            yield lambda n: store.aput(("users", user, name), str(n), {"text": user})
            # Every other turn begins a thread, which no earlier snapshot can know of.
            yield lambda n: graph.ainvoke({"messages": user}, on(f"{user} {name} {n // 2}", user))

        for pair in zip(users[::2], users[1::2]):
            await asyncio.gather(*(until_erased(w) for user in pair for w in writes(user)))

    in_processes(work, "abcd")
"""


@pytest.mark.parametrize("count", [6, pytest.param(100, marks=pytest.mark.stress)])
@pytest.mark.parametrize("way", ["direct", "pooled"])
def test_erasure_races_the_fast_writes_of_four_processes(open_memory, db_url, outsider, way, count):
    from tests.support.postgres import pgbouncer

    def writers_of(user):
        assert process.poll() is None, process.stderr.read()
        sql = "SELECT COUNT(DISTINCT namespace) FROM long_term_memory WHERE user_id = %s"
        return outsider.execute(sql, [user]).fetchone()[0]

    users = [f"user-{n}" for n in range(count)]
    with pgbouncer(db_url, 12) if way == "pooled" else contextlib.nullcontext(db_url) as url:
        memory, process = open_memory(url), programs.start(WRITERS, url, *users)
        try:
            for user in users:
                programs.wait_until(lambda user=user: writers_of(user) == 4)
                assert memory.erase_user(user, scrub=False)["store"] >= 4
        finally:
            programs.finish(process, timeout=60)
    tables = ["long_term_memory", "search_documents", "search_scopes", "checkpoint_threads"]
    for table in (*tables, "checkpoints", "writes", "checkpoint_parts"):
        assert outsider.execute(f"SELECT * FROM {table}").fetchall() == [], table
