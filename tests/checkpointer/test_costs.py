"""How much SQL the everyday calls run, which no other load on the machine can change."""

import sqlite3
from types import SimpleNamespace

import pytest

from tests.checkpointer.graphs import chat, on, put, say

pytestmark = [pytest.mark.sqlite_only, pytest.mark.clear_only]


@pytest.fixture
def seen(monkeypatch):
    """The statements and the steps of SQLite on all connections that are opened from now on."""
    seen, real_connect = SimpleNamespace(statements=[], steps=[]), sqlite3.connect

    def connect(*args, **options):
        connection = real_connect(*args, **options)
        connection.set_trace_callback(seen.statements.append)
        connection.set_progress_handler(lambda: seen.steps.append(None), 1)
        return connection

    monkeypatch.setattr(sqlite3, "connect", connect)
    return seen


def test_reading_a_recent_chat_takes_one_query(seen, open_memory):
    saver = open_memory().checkpointer
    say(chat(saver), on("t", "alice"), "a", "b")
    seen.statements.clear()

    assert saver.get_tuple(on("t", "alice"))
    assert [sql.split()[0] for sql in seen.statements] == ["BEGIN", "SELECT", "ROLLBACK"]


def test_an_export_costs_no_more_among_many_threads_of_others(seen, open_memory):
    memory = open_memory()

    def cost(threads):
        for number in threads:
            put(memory.checkpointer, on(str(number), "bob"), value=number)
        seen.steps.clear()
        assert memory.export_user("alice")["plugins"]["checkpointer"] == {"threads": []}
        return len(seen.steps)

    among_few = cost(range(2))
    assert 0 < cost(range(2, 100)) <= among_few
