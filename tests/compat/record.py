"""Writes `released/` with the code of the first release, commit 7fe5111.

    git worktree add ../released 7fe5111
    PYTHONPATH=$(printf '%s:' ../released/packages/*/src) python -m tests.compat.record

Name `data`, `surface` or `scaffold` to write that part alone. Never run it to make a test pass.
"""

import json
import re
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import agent_memory
from agent_memory import AgentMemory
from tests.compat import scenario
from tests.compat.recorded import FOLDER
from tests.support.postgres import binaries, running_server

RELEASE = "7fe5111"


def output(*command, cwd=None):
    return subprocess.run(
        command, cwd=cwd, check=True, stdout=subprocess.PIPE, encoding="utf-8"
    ).stdout


def command(*arguments, cwd=None):
    return output(sys.executable, "-m", "agent_memory", *arguments, cwd=cwd)


def keep(name, value, depth):
    """As JSON, with a line for each value that lies `depth` levels down."""

    def text(value, level):
        if level == depth or not value or not isinstance(value, dict | list):
            return json.dumps(value, ensure_ascii=False)
        if isinstance(value, list):
            return "[\n" + ",\n".join(text(item, level + 1) for item in value) + "\n]"
        lines = (f"{text(key, depth)}: {text(item, level + 1)}" for key, item in value.items())
        return "{\n" + ",\n".join(lines) + "\n}"

    (FOLDER / f"{name}.json").write_text(text(value, 0) + "\n", encoding="utf-8")


def data(folder):
    file = str(folder / "memory.db")
    keys = scenario.write(file)
    with closing(sqlite3.connect(file)) as connection:
        settings = ["PRAGMA auto_vacuum = INCREMENTAL;", "PRAGMA journal_mode = WAL;"]
        dump = "\n".join([*settings, *connection.iterdump(), ""])
    (FOLDER / "sqlite.sql").write_text(dump, encoding="utf-8")
    with running_server() as server:
        url = server.new_database()
        command("--db", file, "copy", url)
        dump = output(binaries() / "pg_dump", "--inserts", "--no-owner", "--encoding=UTF8", url)
        # Less the comments, and the commands that only psql knows.
        dump = re.sub(r"(?m)^(--.*|\\\w+ \w+)?\n", "", dump)
        (FOLDER / "postgres.sql").write_text(dump, encoding="utf-8")
    with AgentMemory(file) as memory:
        keep("exports", {user: memory.export_user(user) for user in scenario.USERS}, 4)
        readings = scenario.read(memory)
        found = {user: scenario.search(memory, user) for user in scenario.USERS}
    keep("readings", {"read": readings, "found": found, "keys": keys}, 5)


def surface(folder):
    from tests.compat import surface

    keep("surface", surface.describe(), 2)
    keep("migrations", surface.migrations(), 4)


def scaffold(folder):
    command("new-plugin", "notes", cwd=folder)
    root = folder / "agent-memory-notes"
    files = sorted(path for path in root.rglob("*") if path.is_file())
    lines = {p.relative_to(root).as_posix(): p.read_text("utf-8").splitlines() for p in files}
    keep("scaffold", lines, 2)


if __name__ == "__main__":
    commit = output("git", "rev-parse", "HEAD", cwd=Path(agent_memory.__file__).parent)
    if not commit.startswith(RELEASE):
        sys.exit(f"agent_memory is imported from {commit[:7]}. Put {RELEASE} on PYTHONPATH.")
    parts = {part.__name__: part for part in (data, surface, scaffold)}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
