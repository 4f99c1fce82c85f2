"""`new-plugin` itself. A session of tests/installs installs what it makes and runs its tests."""

import json
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest

from agent_memory._commands import main
from tests.support.notebook import install

pytestmark = pytest.mark.sqlite_only


@pytest.fixture
def new_plugin(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(["new-plugin", *arguments])
        return ended.value.code or 0, *capsys.readouterr()

    return run


def lay_out(folder, site):
    """Put the generated entry point where discovery finds it, and give the import paths."""
    project = tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    ((name, target),) = project["entry-points"]["agent_memory.plugins"].items()
    install(site, name, target=target)
    return [str(site), str(folder.resolve() / "src")]


@pytest.mark.parametrize(
    ("name", "folder", "plugin"),
    [
        ("notes", "agent-memory-notes", "notes"),
        ("agent-memory-notes", "agent-memory-notes", "notes"),
        ("Reading-List", "agent-memory-Reading-List", "reading_list"),
        ("order", "agent-memory-order", "order"),  # A word that SQL reserves.
        ("memory", "agent-memory-memory", "memory"),  # Its class has the base class's name.
        ("a_2", "agent-memory-a_2", "a_2"),
    ],
)
def test_any_accepted_name_gives_a_plugin_that_works(
    new_plugin, open_memory, tmp_path_factory, monkeypatch, name, folder, plugin
):
    status, out, _ = new_plugin(name, "--json")
    assert (status, json.loads(out)["plugin"], [*Path().iterdir()]) == (0, plugin, [Path(folder)])
    for path in lay_out(Path(folder), tmp_path_factory.mktemp("site")):
        monkeypatch.syspath_prepend(path)
    memory = open_memory(enabled_plugins=[plugin])
    getattr(memory, plugin).add("alice", "Takes her coffee black")
    assert "Takes her coffee black" in memory.context("alice", "coffee")
    assert memory.erase_user("alice") == {plugin: 1}


def test_it_pins_the_host_that_made_it(new_plugin):
    new_plugin("notes")
    project = tomllib.loads(Path("agent-memory-notes/pyproject.toml").read_text("utf-8"))["project"]
    assert f"agent-memory-host=={version('agent-memory-host')}" in project["dependencies"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        *((name, "cannot name") for name in ["", "2nd", "my notes", "../up", "笔记", "a-", "a\n"]),
        ("x" * 41, "up to 40"),
        *((name, "reserves") for name in ["class", "sqlite-cache"]),
        *((name, "taken") for name in ["core", "host", "store", "user", "health", "embed"]),
        ("reindex", "a command already"),
    ],
)
def test_a_name_that_would_not_work_is_refused_in_one_line(new_plugin, tmp_path, name, cause):
    status, _, error = new_plugin(name)
    assert (status, error.count("\n"), list(tmp_path.iterdir())) == (1, 1, [])
    assert cause in error


def test_an_existing_folder_is_left_alone(new_plugin):
    new_plugin("notes")
    (work := Path("agent-memory-notes/README.md")).write_text("My work")
    status, _, error = new_plugin("notes")
    assert (status, work.read_text()) == (1, "My work")
    assert "exists already" in error
