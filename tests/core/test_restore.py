"""What a restore does about erased threads and damage. The tests of erasure have the users."""

import sqlite3
from contextlib import closing

import pytest
from langchain.agents import create_agent

from agent_memory import MemoryPlugin, Migration, hookimpl
from agent_memory.http import ApiKeys
from agent_memory_user import UserMemory
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel
from tests.compat.recorded import load_database
from tests.support.files import connect
from tests.support.notebook import install
from tests.support.programs import occurrences

pytestmark = pytest.mark.sqlite_only


class Minutes(MemoryPlugin):
    """It has a name of its own for a thread's column."""

    name, tables = "minutes", ("minutes",)

    @hookimpl
    def memory_migrations(self):
        return [Migration("create", "CREATE TABLE minutes (author TEXT, meeting TEXT, body TEXT)")]

    @hookimpl
    def memory_erase(self, tx, user_id):
        return tx.execute("DELETE FROM minutes WHERE author = ?", (user_id,)).rowcount

    @hookimpl
    def memory_erase_thread(self, tx, thread_id, user_id):
        sql = "DELETE FROM minutes WHERE meeting = ? AND author = COALESCE(?, author)"
        return tx.execute(sql, (thread_id, user_id)).rowcount


@pytest.fixture
def host(site, monkeypatch, open_memory):
    install(site, "minutes", target=f"{__name__}:Minutes")
    monkeypatch.setenv("AGENT_MEMORY_ENABLED_PLUGINS", "minutes")
    return open_memory()


def note(host, *row):
    host.db.write(lambda tx: tx.execute("INSERT INTO minutes VALUES (?, ?, ?)", row), row[0])


def bodies(host):
    return host.db.read(lambda tx: sorted(row[2] for row in tx.execute("SELECT * FROM minutes")))


def test_an_erased_conversation_comes_back_in_no_plugin_and_no_byte(memory, cli, db_url):
    agent = create_agent(
        ScriptedModel(), checkpointer=memory.checkpointer, middleware=[MemoryMiddleware(memory)]
    )
    for thread_id, text in {"pets": "I like quokkas.", "food": "I like walnuts."}.items():
        agent.invoke({"messages": text}, {"configurable": {"thread_id": thread_id, "user_id": "a"}})
    user = UserMemory(memory, "a")
    user.add_turn("no checkpoints", "user", "Wombats dig.")
    memory.backup("backup.db")
    memory.erase_thread("pets")
    memory.erase_thread("no checkpoints", user_id="a")
    assert "Erasures applied again: 2" in cli("restore", "backup.db", "--yes").stdout
    assert [thread.thread_id for thread in memory.checkpointer.list_threads()] == ["food"]
    assert [session.session_id for session in user.sessions()] == ["food"]
    found = occurrences(db_url, "quokka", "Wombats", "walnuts")
    assert found.pop("walnuts") and not any(found.values())


def test_a_backup_of_the_first_release_loses_the_thread_too(open_memory, db_url, cli):
    load_database(db_url), load_database("backup.db")
    memory = open_memory()
    memory.erase_thread("delta")
    cli("restore", "backup.db", "--yes")
    threads = {thread.thread_id for thread in memory.checkpointer.list_threads()}
    assert "chat" in threads and "delta" not in threads


def test_an_erasure_for_one_user_spares_the_others_in_the_thread(host, cli):
    note(host, "ada", "周一", "hers")
    note(host, "bob", "周一", "his")
    host.backup("backup.db")
    host.erase_thread("周一", user_id="ada")
    host.erase_thread("周一", user_id="nobody")
    cli("restore", "backup.db", "--yes")
    assert bodies(host) == ["his"]


def test_an_id_that_was_used_again_keeps_only_what_came_after_its_erasure(host, cli):
    def restored(backup):
        cli("restore", backup, "--yes")
        return bodies(host)

    note(host, "ada", "monday", "first")
    host.backup("first.db")
    host.erase_thread("monday")
    note(host, "ada", "monday", "second")
    host.backup("second.db")
    assert [restored(f"{n}.db") for n in ("first", "first", "second")] == [[], [], ["second"]]
    host.erase_thread("monday")
    assert restored("second.db") == []


def test_the_record_outlasts_a_restore_from_before_the_user_was_erased_and_readmitted(host, cli):
    note(host, "ada", "monday", "first")
    host.backup("first.db")
    host.erase_user("ada")
    host.readmit_user("ada")
    note(host, "ada", "tuesday", "second")
    host.backup("second.db")
    host.erase_thread("tuesday", user_id="ada")
    for backup in ("first.db", "second.db"):
        cli("restore", backup, "--yes")
        assert bodies(host) == []


def test_a_thread_that_is_erased_during_the_restore_stops_it(host, cli, monkeypatch):
    note(host, "ada", "monday", "first")
    host.backup("backup.db")
    monkeypatch.setattr(
        "agent_memory._search.documents.start_new_epoch", lambda tx: host.erase_thread("monday")
    )
    assert "erased meanwhile" in cli("restore", "backup.db", "--yes", check=False).stderr
    assert bodies(host) == []


def test_it_works_where_connect_takes_only_the_file_by_position(host, cli, monkeypatch):
    """As from Python 3.15 on."""
    real = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda file, **options: real(file, **options))
    note(host, "ada", "monday", "first")
    host.backup("backup.db")
    note(host, "ada", "monday", "second")
    cli("restore", "backup.db", "--yes")
    assert bodies(host) == ["first"]


@pytest.mark.parametrize("index", ["", "CREATE INDEX by_n ON odd (n)"])
def test_a_sound_table_that_old_sqlites_take_for_damaged_is_not(host, cli, index):
    def create(tx):
        tx.execute(
            "CREATE TABLE odd (n INTEGER NOT NULL, a TEXT NOT NULL, b REAL NOT NULL,"
            " k TEXT NOT NULL PRIMARY KEY) WITHOUT ROWID"
        )
        tx.execute(index)
        tx.executemany("INSERT INTO odd VALUES (1, 'a', 0.5, ?)", [(str(k),) for k in range(200)])

    host.db.write(create)
    assert [finding for finding in host.doctor() if finding.status == "problem"] == []
    host.backup("backup.db")
    assert "damaged" not in cli("restore", "backup.db", "--yes").stdout
    note(host, "ada", "monday", "The file stayed in place")


def test_a_null_where_none_may_be_is_damage(host, cli, db_url):
    note(host, "ada", "monday", None)
    host.backup("backup.db")
    with closing(connect("backup.db", isolation_level=None)) as backup:
        backup.execute("PRAGMA writable_schema = ON")
        backup.execute(
            "UPDATE sqlite_master SET sql = replace(sql, 'body TEXT', 'body TEXT NOT NULL')"
            " WHERE name = 'minutes'"
        )
    assert "is corrupt" in cli("restore", "backup.db", "--yes", check=False).stderr


def test_a_revoked_key_stays_revoked_through_any_restore(host, cli):
    keys = ApiKeys(host)
    revoked, kept = keys.create("ada"), keys.create("ada")
    host.backup("backup.db")
    keys.revoke(revoked)
    for _ in range(2):
        cli("restore", "backup.db", "--yes")
        assert keys.verify(revoked) is None
        assert keys.verify(kept).user_id == "ada"
