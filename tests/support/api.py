"""What the tests of the HTTP API share."""

import os
import sys
from contextlib import contextmanager
from urllib.parse import quote

from tests.support.servers import serving

DENIED = {"detail": "Access denied to other user's memory"}

KEY_VARIABLE = "AGENT_MEMORY_ENCRYPTION_KEY"

ROUTES = [
    ("POST", "/memory", {"content": "Planted"}),
    ("GET", "/memory", None),
    ("GET", "/memory/search", None),
    ("GET", "/memory/some-id", None),
    ("PATCH", "/memory/some-id", {"content": "Planted"}),
    ("GET", "/memory/some-id/versions", None),
    ("DELETE", "/memory/some-id", None),
    ("GET", "/preferences", None),
    ("PUT", "/preferences", {"key": "language", "value": "fr"}),
    ("GET", "/profile", None),
    ("GET", "/sessions", None),
    ("POST", "/sessions/monday", {"messages": [{"role": "user", "content": "Planted"}]}),
    ("GET", "/sessions/monday", None),
    ("GET", "/turns/search", None),
    ("DELETE", "/sessions/monday", None),
    ("POST", "/memory/search", {"query": "x"}),
    ("POST", "/turns/search", {"query": "x"}),
    ("POST", "/sessions/monday/prepare", {"messages": [{"role": "user", "content": "Planted"}]}),
    ("POST", "/sessions/monday/reply", {"message": "Planted"}),
    ("GET", "/tools", None),
    ("POST", "/tools/remember", {"arguments": {"content": "Planted"}}),
    ("POST", "/clear", None),
    ("GET", "/context", None),
    ("POST", "/context", {"query": "x"}),
    ("GET", "/summary", None),
    ("GET", "/export", None),
    ("DELETE", "", None),
]
"""Every route under a user's path: its method, its tail and a valid body."""


def path(user_id, tail=""):
    return f"/users/{quote(user_id, safe='')}{tail}"


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def all_rows(memory):
    """Every table's rows, but for the times of sweeps."""

    def read(tx):
        tables = [name for name in memory.db.tables(tx) if "sweep" not in name]
        return {name: tx.execute(f"SELECT * FROM {name}").fetchall() for name in tables}

    return memory.db.read(read)


@contextmanager
def serve(db_url, folder):
    """The real `agent-memory serve`."""
    command = [sys.executable, "-m", "agent_memory", "--db", db_url, "serve"]
    key = {name: value for name, value in os.environ.items() if name == KEY_VARIABLE}
    with serving(command, folder, "/health", key) as server:
        yield server
