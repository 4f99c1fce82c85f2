"""Fixtures that let one set of tests run on a file, or with `--engine postgres` or `encrypted`."""

import functools
import gc
import logging
import os
import subprocess
import sys

import importlib_metadata
import pytest
import structlog
from click.testing import CliRunner

from agent_memory import AgentMemory
from agent_memory._commands import main
from tests.support.files import KEY

_NOT_FOR = {
    "sqlite": ["postgres_only"],
    "postgres": ["sqlite_only", "clear_only"],
    "encrypted": ["postgres_only", "clear_only"],
}


def pytest_addoption(parser):
    parser.addoption("--engine", choices=["sqlite", "postgres", "encrypted"], default="sqlite")


def pytest_collection_modifyitems(config, items):
    markers = _NOT_FOR[config.getoption("engine")]
    left_out = {item for item in items if any(map(item.get_closest_marker, markers))}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def pytest_collection_finish():
    # Each full collection would otherwise walk through all that the libraries have loaded.
    gc.collect()
    gc.freeze()
    gc.set_threshold(5000)


@pytest.fixture(scope="session", autouse=True)
def _entry_points_are_read_once():
    """Each `AgentMemory` reads a file of every distribution. Only a longer path can add one."""
    path, read = list(sys.path), importlib_metadata.entry_points
    read_once = functools.cache(read)

    def entry_points(**selection):
        return (read_once if sys.path == path else read)(**selection)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(importlib_metadata, "entry_points", entry_points)
        yield


@pytest.fixture(autouse=True)
def _no_outside_settings(request, tmp_path, monkeypatch):
    """Each test runs in an empty folder, with nothing traced and logging unconfigured."""
    for name in os.environ:
        if name.startswith(
            ("AGENT_MEMORY_", "LANGGRAPH_", "LANGSMITH_", "LANGCHAIN_", "OPENAI_", "ANTHROPIC_")
        ):
            monkeypatch.delenv(name)
    if request.config.getoption("engine") == "encrypted":
        monkeypatch.setenv("AGENT_MEMORY_ENCRYPTION_KEY", KEY)
    monkeypatch.chdir(tmp_path)
    structlog.reset_defaults()


@pytest.fixture(scope="session")
def postgres_server():
    from tests.support.postgres import running_server

    with running_server() as server:
        yield server


@pytest.fixture
def new_db_url(request, tmp_path):
    """Makes the location of a new, empty database on the engine under test."""
    if request.config.getoption("engine") == "postgres":
        return request.getfixturevalue("postgres_server").new_database
    names = (f"memory{number or ''}.db" for number in range(1000))
    return lambda: str(tmp_path / next(names))


@pytest.fixture
def db_url(new_db_url):
    return new_db_url()


@pytest.fixture
def open_memory(db_url):
    """Opens the test's database, or another, as often as the test likes. All are closed after."""
    opened = []

    def open_(location=None, **settings):
        opened.append(AgentMemory(location or db_url, **settings))
        return opened[-1]

    yield open_
    for memory in opened:
        memory.close()


@pytest.fixture
def memory(open_memory):
    return open_memory()


@pytest.fixture
def cli(db_url):
    """Runs the real command on the test's database. It must succeed, unless `check=False`.

    It runs in this process, which saves seconds, unless it is given an `env` or `process=True`.
    """

    def run(*args, input="", check=True, db=None, env=None, process=False):
        args = ["--db", str(db or db_url), *map(str, args)]
        done = _in_a_process(args, input, env) if env or process else _in_this_process(args, input)
        assert "Traceback" not in done.stderr, done.stderr
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    return run


def _in_a_process(args, input, env):
    return subprocess.run(
        [sys.executable, "-m", "agent_memory", *args],
        input=input,
        capture_output=True,
        encoding="utf-8",
        env={**os.environ, **(env or {})},
        timeout=200,
    )


def _in_this_process(args, input):
    with CliRunner().isolation(input) as (stdout, stderr, _):
        # pytest's own handlers keep warnings from standard error, where a user would see them.
        warnings = logging.StreamHandler(sys.stderr)
        logging.root.addHandler(warnings)
        try:
            with pytest.raises(SystemExit) as ended:
                main(args)
        finally:
            logging.root.removeHandler(warnings)
            sys.stdout.flush()
            sys.stderr.flush()
        printed = [stream.getvalue().decode() for stream in (stdout, stderr)]
    return subprocess.CompletedProcess(args, ended.value.code or 0, *printed)
