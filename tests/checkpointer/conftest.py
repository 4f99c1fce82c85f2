import io
import sqlite3
from contextlib import closing
from subprocess import CompletedProcess

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver

from agent_memory._commands import main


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


@pytest.fixture
def command(db_url, capsys, monkeypatch):
    """Like `cli`, but in this process, which saves importing LangGraph each time."""

    def run(*args, input="", check=True):
        monkeypatch.setattr("sys.stdin", io.StringIO(input))
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main(["--db", db_url, *args])
        done = CompletedProcess(args, ended.value.code or 0, *capsys.readouterr())
        assert not check or done.returncode == 0, done
        return done

    return run
