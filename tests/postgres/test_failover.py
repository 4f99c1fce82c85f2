"""What hosted servers put behind one address: a pooler, a standby, and a change of primary."""

import contextlib
import time

import pytest

from agent_memory import StorageError
from agent_memory_user import UserMemory
from tests.checkpointer.graphs import chat, contents, on
from tests.postgres.relay import Relay
from tests.support import programs, workload

pytestmark = pytest.mark.postgres_only


@contextlib.contextmanager
def replicated():
    """A database on a primary and its synchronous standby, and a relay that leads to the first."""
    from tests.support.postgres import running_server

    with running_server() as primary:
        url = primary.new_database()
        with running_server(standby_of=primary) as standby:
            primary.execute("ALTER SYSTEM SET synchronous_standby_names = '*'")
            primary.execute("SELECT pg_reload_conf()")
            state = "SELECT sync_state FROM pg_stat_replication"
            programs.wait_until(lambda: primary.execute(state) == [("sync",)])
            with contextlib.closing(Relay(url)) as address:
                yield primary, standby, address


def pooled(url, sessions=4):
    from tests.support.postgres import pgbouncer

    return pgbouncer(url, sessions)


def test_an_address_that_leads_to_a_standby_and_back(open_memory):
    with replicated() as (primary, standby, address):
        memory = open_memory(address.url)
        store, user = memory.store, UserMemory(memory, "ann")
        store.put(("a",), "key", {"n": 1})
        address.port = standby.port
        primary.execute(
            "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity"
            " WHERE application_name = 'agent-memory'"
        )
        for write in (lambda: store.put(("a",), "key", {"n": 2}), lambda: user.remember("Tea")):
            with pytest.raises(StorageError, match="primary"):
                write()
        programs.wait_until(lambda: store.get(("a",), "key"))
        standby.execute("SELECT pg_wal_replay_pause()")
        address.port = primary.port
        store.put(("a",), "key", {"n": 3})
        assert store.get(("a",), "key").value == {"n": 3}
        assert user.get(user.remember("Tea"))


def test_a_long_write_that_a_standby_refuses_leaves_no_lock_with_its_pooler(open_memory):
    with replicated() as (_, standby, address):
        open_memory(address.url, enabled_plugins=[]).close()
        address.port = standby.port
        with pooled(address.url) as url:
            with pytest.raises(StorageError, match="primary"):
                open_memory(url, enabled_plugins=[]).db.write(
                    lambda tx: None, "ann", exclusive=True
                )
            assert standby.execute("SELECT * FROM pg_locks WHERE locktype = 'advisory'") == []


async def test_everything_works_through_a_pooler_and_leaves_nothing_in_its_sessions(
    open_memory, db_url, outsider
):
    import psycopg

    outsider.execute("CREATE SCHEMA memory")
    outsider.execute(f"ALTER DATABASE {outsider.info.dbname} SET synchronous_commit = off")
    with pooled(db_url, 2) as url:
        memory = open_memory(f"{url}?options=-csearch_path%3Dmemory")
        agent, texts = workload.busy_agent(memory), [f"Note {n}" for n in range(4)]
        for text in texts:
            workload.say(agent, "ann", text)
            await agent.ainvoke({"messages": text}, workload.config("bob"))
        workload.assert_kept(memory, agent, "ann", texts)
        async with memory.db.aconnect() as connection:
            assert await connection.execute_fetchall("SELECT COUNT(*) FROM memory_users") == [(2,)]
        export = memory.export_user("bob")
        memory.erase_user("bob")
        memory.readmit_user("bob")
        memory.import_user(export)
        memory.sweep()
        workload.assert_kept(memory, agent, "bob", texts)
        workload.assert_sound(memory)
        durable = memory.db.write(lambda tx: tx.execute("SHOW synchronous_commit").fetchone())
        assert durable == ("on",)
        memory.close()
        with psycopg.connect(url, autocommit=True, prepare_threshold=None) as neighbour:
            for _ in range(4):
                assert (
                    neighbour.execute(
                        "SELECT name FROM pg_settings WHERE source = 'session'"
                        " AND name NOT IN ('application_name', 'client_encoding')"
                        " UNION SELECT name FROM pg_prepared_statements"
                        " UNION SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
                    ).fetchall()
                    == []
                )
        locks = "SELECT * FROM pg_locks WHERE locktype = 'advisory'"
        programs.wait_until(lambda: not outsider.execute(locks).fetchall())


CHATTERS = """
    import asyncio, itertools, pathlib, sys
    from agent_memory import AgentMemory, StorageError
    from agent_memory_user import UserMemory
    from tests.checkpointer.graphs import chat, on
    from tests.postgres.replicas import in_processes

    async def talk(memory, user):
        graph = chat(memory.checkpointer)
        for number in itertools.count():
            if pathlib.Path("stop").exists():
                return
            text = f"Text {number}"
            try:
                await graph.ainvoke({"messages": text}, on(user, user))
                await memory.store.aput(("users", user), text, {})
                await UserMemory(memory, user).aremember(text)
            except StorageError:
                await asyncio.sleep(0.05)
            else:
                with open(user, "a") as acknowledged:
                    acknowledged.write(f"{text}\\n")

    async def work(name):
        async with AgentMemory(sys.argv[1]) as memory:
            await asyncio.gather(*(talk(memory, name + number) for number in "12"))

    in_processes(work, "abcd")
"""


@pytest.mark.parametrize("way", [contextlib.nullcontext, pooled], ids=["direct", "pooled"])
def test_four_processes_chat_through_a_failover_and_lose_nothing(open_memory, tmp_path, way):
    files = [tmp_path / (name + number) for name in "abcd" for number in "12"]

    def wait_for_more_turns_of_all():
        def counts():
            assert process.poll() is None, process.stderr.read()
            return [file.read_text().count("\n") if file.exists() else 0 for file in files]

        before = counts()
        programs.wait_until(lambda: all(n >= m + 3 for n, m in zip(counts(), before, strict=True)))

    with replicated() as (primary, standby, address), way(address.url) as url:
        process = programs.start(CHATTERS, url)
        try:
            wait_for_more_turns_of_all()
            address.port = standby.port
            primary.stop("immediate")
            time.sleep(0.5)  # For now, the address leads to a standby.
            standby.execute("SELECT pg_promote()")
            wait_for_more_turns_of_all()
        finally:
            (tmp_path / "stop").touch()
            programs.finish(process)
        memory = open_memory(url)
        for file in files:
            user, said = file.name, set(file.read_text().splitlines())
            state = chat(memory.checkpointer).get_state(on(user, user))
            assert said <= set(contents(state.values))
            assert said <= {item.key for item in memory.store.search(("users", user), limit=10**6)}
            assert said <= {entry.content for entry in UserMemory(memory, user).list_memories()}
        workload.assert_sound(memory)
