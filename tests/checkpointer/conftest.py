import sqlite3
from contextlib import closing

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver


@pytest.fixture
def open_memory(open_memory):
    """Only this plugin, whose settings are the keywords."""

    def open_(location=None, **settings):
        return open_memory(location, enabled_plugins=["checkpointer"], checkpointer=settings)

    return open_


@pytest.fixture
def saver(memory):
    return memory.checkpointer


@pytest.fixture
def sql(memory):
    """Runs one statement behind the saver's back, and returns its rows."""

    def run(statement, *params):
        def execute(tx):
            cursor = tx.execute(statement, params)
            return cursor.fetchall() if cursor.description else None

        return memory.db.write(execute)

    return run


@pytest.fixture
def stock(tmp_path):
    """LangGraph's own saver, on `stock.db`."""
    with closing(sqlite3.connect(tmp_path / "stock.db", check_same_thread=False)) as connection:
        yield SqliteSaver(connection)
