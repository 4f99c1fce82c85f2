"""Records what a release writes, with that release's own code. Never run it to make a test pass.

git worktree add ../released bd24c96
PYTHONPATH=$(printf '%s:' ../released/packages/*/src) python -m tests.compat.record

Name `data`, `surface` or `scaffold` to write that part alone. Format 1 has only `data`.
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
from tests.compat.recorded import COMMITS, folder
from tests.support.postgres import binaries, running_server


def output(*command, cwd=None):
    return subprocess.run(
        command, cwd=cwd, check=True, stdout=subprocess.PIPE, encoding="utf-8"
    ).stdout


SOURCE = Path(output("git", "rev-parse", "--show-toplevel", cwd=agent_memory.__path__[0]).strip())
VERSIONS = {commit: version for version, commit in COMMITS.items()}
VERSION = VERSIONS.get(output("git", "rev-parse", "HEAD", cwd=SOURCE)[:7])
FOLDER = folder(VERSION)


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


def data(scratch):
    file = str(scratch / "memory.db")
    keys = scenario.write(file)
    if VERSION > 1:
        scenario.write_conversations(file)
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
        users = scenario.users(VERSION)
        keep("exports", {user: memory.export_user(user) for user in users}, 4)
        readings = scenario.read(memory, users)
        found = {user: scenario.search(memory, user) for user in scenario.USERS}
    keep("readings", {"read": readings, "found": found, "keys": keys}, 5)


def surface(scratch):
    from tests.compat import surface

    keep("surface", surface.describe([SOURCE / "README.md", *SOURCE.glob("docs/*.md")]), 2)
    keep("migrations", surface.migrations(), 4)


def scaffold(scratch):
    command("new-plugin", "notes", cwd=scratch)
    root = scratch / "agent-memory-notes"
    files = sorted(path for path in root.rglob("*") if path.is_file())
    lines = {p.relative_to(root).as_posix(): p.read_text("utf-8").splitlines() for p in files}
    keep("scaffold", lines, 2)


if __name__ == "__main__":
    if VERSION is None:
        sys.exit(f"agent_memory is imported from {SOURCE}. Put a release on PYTHONPATH.")
    parts = {part.__name__: part for part in (data, surface, scaffold)[: 1 if VERSION == 1 else 3]}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
