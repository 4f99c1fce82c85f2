"""A real PostgreSQL server, in a temporary folder and on loopback."""

import itertools
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg

_SIGNALS = {"fast": signal.SIGINT, "immediate": signal.SIGQUIT}

_KEPT_DATABASES = 40
"""Even an empty database takes 7 MB, so `new_database` drops those that are older than this."""


def binaries():
    """The folder of the server's programs: on PATH, or where Debian keeps them."""
    if found := shutil.which("initdb"):
        return Path(found).resolve().parent
    debian = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    if newest := max(debian, key=lambda path: float(path.parts[-3]), default=None):
        return newest.parent
    raise RuntimeError("No PostgreSQL server is installed. Run: apt-get install postgresql")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """It keeps PostgreSQL's durable defaults, and asks for a password."""

    def __init__(self, folder):
        self.folder = folder
        self.password = f"pw{secrets.token_hex(8)}"
        self.port = free_port()
        self._numbers = itertools.count(1)
        self._process = None
        self._as_owner = {"cwd": folder}
        (folder / "password").write_text(self.password)
        if os.geteuid() == 0:  # The server refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            self._as_owner |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        options = "-D data -U tester --pwfile password -A scram-sha-256 -E UTF8 --locale C -N"
        subprocess.run(
            [binaries() / "initdb", *options.split()],
            check=True,
            stdout=subprocess.DEVNULL,
            **self._as_owner,
        )

    def url(self, database="postgres"):
        return f"postgresql://tester:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        """The URL of an empty database. `options` are those of CREATE DATABASE."""
        number = next(self._numbers)
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE memory_{number} {options}")
            if number > _KEPT_DATABASES:
                connection.execute(f"DROP DATABASE memory_{number - _KEPT_DATABASES} WITH (FORCE)")
        return self.url(f"memory_{number}")

    def start(self):
        """Returns once the server takes connections."""
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": "",
            "max_connections": 300,
            "max_wal_size": "256MB",
        }
        command = [binaries() / "postgres", "-D", "data"]
        command += [f"--{name}={value}" for name, value in settings.items()]
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log, **self._as_owner)
        deadline = time.monotonic() + 120
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                psycopg.connect(self.url(), connect_timeout=2).close()
                return
            except psycopg.OperationalError:
                time.sleep(0.05)
        raise RuntimeError(
            f"PostgreSQL did not start:\n{(self.folder / 'log').read_text()[-2000:]}"
        )

    def stop(self, mode="fast"):
        """`fast` is an orderly shutdown. `immediate` is a crash, which `start` recovers from."""
        if self._process is not None:
            self._process.send_signal(_SIGNALS[mode])
            self._process.wait(120)
            self._process = None


@contextmanager
def running_server(*, on_disk=False):
    """Its files are in memory if there is room: each database is 300 files to write and sync."""
    memory = Path("/dev/shm")
    in_memory = not on_disk and memory.is_dir() and shutil.disk_usage(memory).free > 4 * 2**30
    # Not under pytest's own folder, which the server's unprivileged user may not enter.
    parent = memory if in_memory else None
    with tempfile.TemporaryDirectory(prefix="agent-memory-postgres-", dir=parent) as folder:
        server = Server(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop("immediate")
