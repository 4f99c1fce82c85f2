"""Runs SQL that a model wrote, so that it can neither write nor run away.

Each query gets a process of its own, which runs this file. SQLite's heap limit holds for a whole
process, and only ending the process stops a query that is stuck in planning or in one function.
"""

import json
import os
import sqlite3
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

SECONDS = 5.0
MAX_ROWS = 100
MAX_RESULT_CHARACTERS = 20_000
MAX_SQL_BYTES = 20_000
MAX_VALUE_BYTES = 2**20
MAX_HEAP_BYTES = 256 * 2**20

_TIMED_OUT = 124
_READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}


def run_query(database: Path, sql: str, seconds: float = SECONDS) -> dict[str, Any]:
    """`columns`, `rows` and `truncated`; or an `error` that tells the model what to change."""
    done = subprocess.run(
        [sys.executable, "-I", "-S", __file__, database, str(seconds)],
        input=json.dumps(sql).encode(),
        stdout=subprocess.PIPE,
    )
    if done.returncode == _TIMED_OUT:
        return {"error": f"The query was stopped after {seconds:g} s. Filter or aggregate more."}
    done.check_returncode()
    result: dict[str, Any] = json.loads(done.stdout)
    return result


def _connect(database: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{database.resolve().as_uri()}?mode=ro", uri=True)
    # Sorting then counts against the heap limit, where it would otherwise fill the disk.
    connection.execute("PRAGMA temp_store = MEMORY")
    connection.execute(f"PRAGMA hard_heap_limit = {MAX_HEAP_BYTES}")
    connection.setlimit(sqlite3.SQLITE_LIMIT_SQL_LENGTH, MAX_SQL_BYTES)
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
    # A read-only file alone would still allow ATTACH and VACUUM INTO, which make other files.
    connection.set_authorizer(
        lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY
    )
    return connection


def _first_rows(cursor: sqlite3.Cursor) -> dict[str, Any]:
    columns = [column[0] for column in cursor.description or ()]
    rows: list[tuple[Any, ...]] = []
    size = 0
    for row in cursor:
        size += len(repr(row))
        if len(rows) == MAX_ROWS or size > MAX_RESULT_CHARACTERS:
            return {"columns": columns, "rows": rows, "truncated": True}
        rows.append(row)
    return {"columns": columns, "rows": rows, "truncated": False}


def _answer(database: Path, sql: str) -> dict[str, Any]:
    try:
        return _first_rows(_connect(database).execute(sql))
    except MemoryError:
        return {"error": "The query needs too much memory. Filter or aggregate more."}
    except (sqlite3.Error, ValueError) as error:
        return {"error": f"{str(error).rstrip('.')}. Send one valid SELECT statement."}


if __name__ == "__main__":
    # The deadline is kept here, so that it holds even if the agent's process dies.
    deadline = threading.Timer(float(sys.argv[2]), os._exit, [_TIMED_OUT])
    deadline.daemon = True
    deadline.start()
    print(json.dumps(_answer(Path(sys.argv[1]), json.load(sys.stdin)), default=bytes.hex))
