"""`agent-memory copy`, from a file to a server and back."""

import json
import tracemalloc
from contextlib import nullcontext

import pytest
from langgraph.types import Command

from agent_memory import InvalidInput, MemoryPluginConfig, StorageError, UserErased
from agent_memory._memory import registry_of
from agent_memory._operations.copy import _BOOKKEEPING, copy_database
from agent_memory_user import UserMemory
from tests.checkpointer.graphs import approval, chat, contents, dialogue, on, say
from tests.support.notebook import install

pytestmark = pytest.mark.postgres_only

TICKETS = """
    from agent_memory import MemoryPlugin, Migration, hookimpl

    class Plugin(MemoryPlugin):
        name, tables = "tickets", ("tickets",)

        @hookimpl
        def memory_migrations(self):
            create = "CREATE TABLE tickets (id INTEGER PRIMARY KEY, seat INTEGER, scan BLOB)"
            return [Migration("create", [create, "INSERT INTO tickets (seat) VALUES (0)"])]
"""


@pytest.fixture
def tickets(tmp_path, monkeypatch):
    """Installs a third party's plugin, whose migration adds a row."""
    (site := tmp_path / "site").mkdir()
    install(site, "tickets", TICKETS)
    monkeypatch.syspath_prepend(site)


def copy(source, target, progress=lambda total: nullcontext(lambda steps: None)):
    return copy_database(registry_of(source), MemoryPluginConfig(db_path=target), progress)


def dump(memory):
    def read(tx):
        tables = set(memory.db.tables(tx)) - set(_BOOKKEEPING)
        return {name: sorted(map(repr, tx.execute(f"SELECT * FROM {name}"))) for name in tables}

    return memory.db.read(read)


def test_everything_arrives_and_a_pending_interrupt_resumes_on_the_server(open_memory, db_url, cli):
    file = open_memory("file.db")
    say(chat(file.checkpointer), on("chat", "ann"), "Hello", "你好\0\1")
    assert "__interrupt__" in approval(file.checkpointer).invoke({"messages": []}, on("ask", "ann"))
    file.store.put(("users", "ann"), "nul\0key", {"drink": "咖啡"})
    UserMemory(file, "ann").remember("Ann is allergic to peanuts")
    file.erase_user("bob")

    counts = json.loads(cli("copy", db_url, "--json", db="file.db").stdout)
    server = open_memory()
    assert dump(server) == dump(file)
    assert counts == {table: len(rows) for table, rows in dump(file).items()}

    resumed = approval(server.checkpointer).invoke(Command(resume="yes"), on("ask", "ann"))
    assert contents(resumed) == ["Answer: yes"]
    assert server.store.search(("users", "ann"), query="咖啡")[0].key == "nul\0key"
    assert "peanuts" in server.context("ann", "peanut")
    with pytest.raises(UserErased):
        UserMemory(server, "bob").remember("Bob is back")

    server.close()
    copy(open_memory(), "back.db")
    back = open_memory("back.db")
    assert dump(back) == dump(open_memory())
    said = say(chat(back.checkpointer), on("chat", "ann"), "Again")
    assert said == dialogue("Hello", "你好\0\1", "Again")


def test_a_target_with_data_is_refused_and_left_as_it_was(open_memory, db_url, postgres_server):
    file, server = open_memory("file.db"), open_memory()
    file.store.put(("a",), "key", {"from": "the file"})
    server.store.put(("a",), "key", {"from": "the server"})
    before = dump(file), dump(server)
    for source, target in ((file, db_url), (server, "file.db")):
        with pytest.raises(InvalidInput, match="already holds data") as caught:
            copy(source, target)
        assert postgres_server.password not in str(caught.value)
    with pytest.raises(InvalidInput, match="itself"):
        copy(server, db_url)
    assert (dump(file), dump(server)) == before


def test_a_target_that_was_only_opened_is_empty_and_numbers_go_on(tickets, open_memory, db_url):
    def add(tx):
        return tx.execute("INSERT INTO tickets (seat) VALUES (7) RETURNING id").fetchall()

    file, server = open_memory("file.db"), open_memory()
    assert [file.db.write(add) for _ in range(2)] == [[(2,)], [(3,)]]
    assert copy(file, db_url)["tickets"] == 3
    assert server.db.write(add) == [(4,)]


def test_a_table_of_no_plugin_is_left_out_with_a_warning(open_memory, db_url, logged):
    file = open_memory("file.db", enabled_plugins=[])
    file.db.write(lambda tx: tx.execute("CREATE TABLE stray (body TEXT)"))
    assert "stray" not in copy(file, db_url)
    assert [(log["log_level"], log["table"]) for log in logged] == [("warning", "stray")]


@pytest.mark.parametrize(
    ("values", "cause"),
    [("'aisle', NULL", "invalid input syntax"), ("1, '咖啡'", "column scan changed")],
)
def test_a_value_that_the_server_would_not_keep_stops_the_whole_copy(
    tickets, open_memory, db_url, values, cause
):
    file = open_memory("file.db")
    file.store.put(("a",), "key", {"n": 1})
    file.db.write(lambda tx: tx.execute(f"INSERT INTO tickets (seat, scan) VALUES ({values})"))
    with pytest.raises(StorageError, match=f"tickets.*{cause}"):
        copy(file, db_url)
    assert open_memory().store.get(("a",), "key") is None
    file.db.write(lambda tx: tx.execute("DELETE FROM tickets WHERE id > 1"))
    assert copy(file, db_url)["long_term_memory"] == 1


def test_a_row_that_does_not_arrive_stops_the_copy(open_memory, db_url, outsider):
    file = open_memory("file.db")
    file.store.put(("a",), "key", {"n": 1})
    open_memory().close()
    outsider.execute("CREATE RULE lose AS ON INSERT TO long_term_memory DO INSTEAD NOTHING")
    with pytest.raises(StorageError, match="1 rows, but 0 arrived"):
        copy(file, db_url)


def test_a_copy_reports_its_progress_and_holds_only_pages_in_memory(tickets, open_memory, db_url):
    rows = ((bytes(10_000),) for _ in range(4000))
    insert = "INSERT INTO tickets (scan) VALUES (?)"
    open_memory("file.db").db.write(lambda tx: tx.executemany(insert, rows))
    for source, target in (("file.db", db_url), (db_url, "back.db")):
        steps = []

        def progress(total, steps=steps):
            steps.append(-total)
            tracemalloc.start()
            return nullcontext(steps.append)

        try:
            copy(open_memory(source), target, progress)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert sum(steps) == 0 and len(steps) > 20
        assert peak < 10_000_000
