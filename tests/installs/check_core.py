"""What must hold wherever the core is installed."""

import json
import subprocess
import sys
import sysconfig
from importlib import resources
from pathlib import Path

import pytest

from tests.support.notebook import NotebookPlugin
from tests.support.programs import occurrences

HEAVY = {"fastapi", "langchain", "langchain_core", "langgraph", "numpy"}
COMMAND = Path(sysconfig.get_path("scripts"), "agent-memory")


def test_the_package_is_the_installed_one_and_is_typed():
    package = resources.files("agent_memory")
    assert package.is_relative_to(sys.prefix)
    assert (package / "py.typed").is_file()


@pytest.mark.parametrize("arguments", [["-c", "import agent_memory"], [COMMAND, "--help"]], ids=str)
def test_starting_imports_no_heavy_library(arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in report.splitlines()}
    assert imported & {"agent_memory", *HEAVY} == {"agent_memory"}


def test_a_plugin_stores_searches_exports_and_erases(open_memory, db_url):
    memory = open_memory(embed=lambda texts: [[1.0, float("tea" in text)] for text in texts])
    memory.plugins.register(NotebookPlugin)
    memory.plugins.enable("notebook")
    for body in ("Goes running in Lyon", "每天早上喝咖啡", "Dislikes tea"):
        memory.notebook.add("alice", body)
    assert memory.notebook.find("alice", "咖啡")[0] == "每天早上喝咖啡"
    assert memory.context("alice", "runs").startswith("Goes running")
    assert len(memory.export_user("alice")["plugins"]["notebook"]) == 3
    assert memory.erase_user("alice")["notebook"] == 3
    assert occurrences(db_url, "Lyon", "咖啡") == {"Lyon": 0, "咖啡": 0}


async def test_a_large_result_can_be_streamed(memory):
    async with memory.db.aconnect() as connection:
        rows = await connection.execute("SELECT plugin FROM memory_migrations")
        assert ("core",) in [row async for row in rows]


def test_the_commands_look_after_a_file(cli):
    cli("init")
    cli("backup", "backup.db")
    cli("restore", "backup.db", "--yes")
    assert "core" in cli("stats").stdout
    assert {row["status"] for row in json.loads(cli("doctor", "--json").stdout)} == {"ok"}


def test_the_template_was_installed_too(cli):
    cli("new-plugin", "notes")
    assert "class NotesPlugin" in next(Path().rglob("plugin.py")).read_text(encoding="utf-8")
