"""A server in a process of its own, on a free loopback port."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.support.files import KEY, configured_key

START_SECONDS = 180
STOP_SECONDS = 30
OUTSIDE_SETTINGS = ("AGENT_MEMORY_", "LANGCHAIN_", "LANGGRAPH_", "LANGSMITH_", "OPENAI_")


class ServerFailed(Exception):
    """The server did not start. The message is its log."""


@dataclass(frozen=True)
class Server:
    url: str
    folder: Path
    process: subprocess.Popen

    def log(self):
        """All that servers in this folder have printed."""
        return (self.folder / "server.log").read_text(encoding="utf-8", errors="replace")


@contextmanager
def serving(command, folder, ready_path, env=None):
    """Runs `command --port N` in `folder`, from when `ready_path` answers until the block ends."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(OUTSIDE_SETTINGS)}
    if configured_key() == KEY:
        inherited["AGENT_MEMORY_ENCRYPTION_KEY"] = KEY
    with Path(folder, "server.log").open("ab") as log:
        process = subprocess.Popen(
            [*map(str, command), "--port", str(port)],
            cwd=folder,
            env={**inherited, "PYTHONUNBUFFERED": "1", **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=subprocess.STDOUT,
        )
    server = Server(f"http://127.0.0.1:{port}", Path(folder), process)
    try:
        _wait(server, ready_path)
        yield server
    finally:
        process.terminate()
        try:
            process.wait(STOP_SECONDS)
        finally:
            process.kill()


def _wait(server, ready_path):
    deadline = time.monotonic() + START_SECONDS
    with httpx.Client(base_url=server.url, trust_env=False) as client:
        while server.process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if client.get(ready_path).is_success:
                    return
            time.sleep(0.1)
    raise ServerFailed(server.log())


def shared_db_url(request, folder):
    """A new database on the engine under test, for a server that outlives one test."""
    if request.config.getoption("engine") == "postgres":
        return request.getfixturevalue("postgres_server").new_database()
    return str(folder / "memory.db")
