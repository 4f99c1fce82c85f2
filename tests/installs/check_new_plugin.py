"""A third party's plugin, from `new-plugin` to `pip uninstall`. This changes its environment."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from agent_memory import IncompleteErase
from agent_memory_store import user_namespace
from tests.support.programs import occurrences

# Only a session's copy of the work tree has had its packages taken away.
assert not (Path(__file__).parents[2] / "packages").exists(), "Run: nox -s install_new_plugin"


def python(*arguments, cwd=None):
    done = subprocess.run(
        [sys.executable, "-m", *arguments], cwd=cwd, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def states(cli):
    return {row["name"]: row["state"] for row in json.loads(cli("plugins", "--json").stdout)}


@pytest.fixture(autouse=True)
def _uninstalled_afterwards():
    yield
    python("pip", "uninstall", "--yes", "agent-memory-notes", "agent-memory-glossary")


def test_the_generated_plugin_installs_passes_its_tests_and_is_listed(cli):
    cli("new-plugin", "notes")
    python("pip", "install", "--editable", ".[test]", cwd="agent-memory-notes")
    report = python("pytest", "--verbose", cwd="agent-memory-notes")
    assert "TestContract::test_erasure_leaves_no_row_and_no_byte PASSED" in report
    assert states(cli)["notes"] == "enabled"


def test_the_plugin_in_the_manual_passes_the_contract(cli, pytestconfig):
    page = (pytestconfig.rootpath / "docs/writing-a-plugin.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"```\w+\n# file: (\S+)\n(.*?)```", page, re.DOTALL):
        Path(name).write_text(text, encoding="utf-8")
    python("pip", "install", "--editable", ".")
    assert "test_erasure_leaves_no_row_and_no_byte PASSED" in python("pytest", "--verbose")
    assert states(cli)["glossary"] == "enabled"


def test_a_plugin_comes_and_goes_under_a_running_process(memory, open_memory, cli, db_url):
    memory.store.put(user_namespace("bob"), "city", {"name": "Oslo"})
    assert memory.plugins.discover() == []

    cli("new-plugin", "notes")
    python("pip", "install", "./agent-memory-notes")
    assert memory.plugins.discover() == ["notes"]
    assert memory.plugins.enable("notes")
    memory.notes.add("alice", "Keeps bees")
    memory.notes.add("bob", "Plays the oboe")
    assert occurrences(db_url, "bees")["bees"] > 0
    assert memory.erase_user("alice")["notes"] == 1
    assert occurrences(db_url, "bees") == {"bees": 0}

    python("pip", "uninstall", "--yes", "agent-memory-notes")
    assert states(cli) == {"checkpointer": "enabled", "store": "enabled"}
    assert "'notes'" in cli("erase-user", "bob", "--yes", check=False).stderr
    later = open_memory()
    with pytest.raises(IncompleteErase, match="'notes', which is not installed"):
        later.erase_user("bob")
    later.store.put(user_namespace("bob"), "pet", {"name": "Rex"})
    assert {item.key for item in later.store.search(user_namespace("bob"))} == {"city", "pet"}
    bodies = later.db.read(lambda tx: tx.execute("SELECT body FROM notes_entries").fetchall())
    assert bodies == [("Plays the oboe",)]
    assert later.erase_user("bob", skip=["notes"])["store"] == 2
