"""Real PostgreSQL servers and poolers, in temporary folders and on loopback."""

import itertools
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import textwrap
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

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


def _as_owner(folder):
    """The options of a process that works in `folder`. These servers refuse to run as root."""
    if os.geteuid() != 0:
        return {"cwd": folder}
    nobody = pwd.getpwnam("nobody")
    for path in (folder, *folder.iterdir()):
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    return {"cwd": folder, "user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _launch(command, url, as_owner):
    """A server's process, once it takes connections."""
    log = as_owner["cwd"] / "log"
    with log.open("ab") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, **as_owner)
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        try:
            psycopg.connect(url, connect_timeout=2).close()
            return process
        except psycopg.OperationalError:
            time.sleep(0.05)
    process.kill()
    raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-2000:]}")


class Server:
    """It keeps PostgreSQL's durable defaults, and asks for a password."""

    def __init__(self, folder, primary=None):
        self.folder = folder
        self.password = primary.password if primary else f"pw{secrets.token_hex(8)}"
        self.port = free_port()
        self._numbers = itertools.count(1)
        self._process = None
        (folder / "password").write_text(self.password)
        self._as_owner = _as_owner(folder)
        program, *options = (
            f"pg_basebackup -D data -d {primary.url()} --write-recovery-conf -c fast -N"
            if primary
            else "initdb -D data -U tester --pwfile password -A scram-sha-256 -E UTF8 --locale C -N"
        ).split()
        subprocess.run(
            [binaries() / program, *options],
            check=True,
            stdout=subprocess.DEVNULL,
            **self._as_owner,
        )

    def execute(self, sql):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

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
        self._process = _launch(command, self.url(), self._as_owner)

    def stop(self, mode="fast"):
        """`fast` is an orderly shutdown. `immediate` is a crash, which `start` recovers from."""
        if self._process is not None:
            self._process.send_signal(_SIGNALS[mode])
            self._process.wait(120)
            self._process = None


@contextmanager
def running_server(*, on_disk=False, standby_of=None):
    """Its files are in memory if there is room: each database is 300 files to write and sync."""
    memory = Path("/dev/shm")
    in_memory = not on_disk and memory.is_dir() and shutil.disk_usage(memory).free > 4 * 2**30
    # Not under pytest's own folder, which the server's unprivileged user may not enter.
    parent = memory if in_memory else None
    with tempfile.TemporaryDirectory(prefix="agent-memory-postgres-", dir=parent) as folder:
        server = Server(Path(folder), standby_of)
        try:
            server.start()
            yield server
        finally:
            server.stop("immediate")


@contextmanager
def pgbouncer(url, sessions=4):
    """The same URL, through PgBouncer in transaction mode with so many sessions on the server."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if program is None:
        raise RuntimeError("PgBouncer is not installed. Run: apt-get install pgbouncer")
    server, port = urlsplit(url), free_port()
    settings = f"""
        [databases]
        * = host=127.0.0.1 port={server.port}
        [pgbouncer]
        listen_addr = 127.0.0.1
        listen_port = {port}
        unix_socket_dir =
        auth_type = scram-sha-256
        auth_file = users
        pool_mode = transaction
        default_pool_size = {sessions}
        server_round_robin = 1
        server_login_retry = 0.1
        max_client_conn = 200
    """
    pooled = url.replace(f":{server.port}/", f":{port}/")
    with tempfile.TemporaryDirectory(prefix="agent-memory-pgbouncer-") as name:
        folder = Path(name)
        (folder / "users").write_text(f'"{server.username}" "{server.password}"\n')
        (folder / "settings").write_text(textwrap.dedent(settings))
        process = _launch([program, "settings"], pooled, _as_owner(folder))
        try:
            yield pooled
        finally:
            process.kill()
            process.wait()
