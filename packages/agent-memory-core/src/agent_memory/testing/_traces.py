"""Text that can be recognised wherever it ends up, and the places where it may end up."""

import hashlib
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from .._memory import AgentMemory
from ..sql import count_rows, quoted

_HEAVY = ("fastapi", "langchain", "langchain_core", "langgraph", "numpy")


def mark(user_id: str, number: int = 0) -> str:
    """A word that belongs to one text of one user. Stemming and folding leave it as it is."""
    return f"m{hashlib.sha256(f'{number} {user_id}'.encode()).hexdigest()[:12]}0"


def sample(user_id: str, number: int = 0) -> str:
    """A text with that mark, and with what tends to break quoting and encoding."""
    return f"{mark(user_id, number)} likes 咖啡, 100% of 'it' and \"more\"?"


def marked_users(value: object, users: Iterable[str]) -> list[str]:
    """Those of `users` whose first text is somewhere in `value`."""
    text = repr(value)
    return [user for user in users if mark(user) in text]


def places(memory: AgentMemory, folder: Path, word: str) -> list[str]:
    """The tables whose rows hold `word`, and the files whose bytes do."""
    tables = memory.db.read(
        lambda tx: [
            f"the table {table}"
            for table in memory.db.tables(tx)
            if word in repr(tx.execute(f"SELECT * FROM {quoted(table)}").fetchall())
        ]
    )
    database = Path(memory.db.location)
    files = {*folder.rglob("*"), database, database.with_name(f"{database.name}-wal")}
    # Closing a file drops this process's locks on it, SQLite's included, so another reads them.
    search = (
        "import pathlib, sys\n"
        "for file in map(pathlib.Path, sys.argv[2:]):\n"
        "    if file.is_file() and sys.argv[1].encode() in file.read_bytes(): print(file.name)"
    )
    return tables + [f"the file {name}" for name in _python("-S", "-c", search, word, *files)]


def row_counts(memory: AgentMemory, tables: Iterable[str]) -> dict[str, int]:
    return memory.db.read(lambda tx: {table: count_rows(tx, table) for table in tables})


def heavy_imports(module: str) -> list[str]:
    """The heavy libraries that a fresh process loads to import `module`."""
    loaded = _python("-c", f"import sys, {module}; print(*sys.modules, sep='\\n')")
    return [name for name in _HEAVY if name in loaded]


def _python(*arguments: str | Path) -> list[str]:
    command = [sys.executable, "-X", "utf8", *arguments]
    return subprocess.check_output(command, encoding="utf-8").splitlines()
