"""Connections to the server: opening them, and pools that outlast an outage and a fork."""

import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.sql import quote

from agent_memory import Background, StorageError, after_fork

from . import planner
from .adapters import register_loaders
from .errors import Unreachable, trouble
from .pipeline import Pipeline
from .url import Address

PATIENCE = 30.0
"""Seconds that a call waits for a connection or a lock, as it does on SQLite."""

_LONGEST_IDLE = 600.0
_LONGEST_ON_STANDBY = 2.0
_PAUSE_WHEN_FULL = 1.0

_SETTINGS = {
    "standard_conforming_strings": "on",
    "lock_timeout": f"{PATIENCE:.0f}s",
    **planner.SETTINGS,
    # So that the server frees the locks of a replica whose machine has died.
    "tcp_keepalives_idle": "15",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
}
# A write returns once it is on disk. A stricter setting stays as it is.
_DURABLE = "COALESCE(NULLIF(current_setting('synchronous_commit'), 'off'), 'on')"


def connect(address: Address, settings: Mapping[str, str] | None = None) -> Pipeline:
    """A connection outside the pools, or `StorageError` with the reason why there is none."""
    try:
        connection = _open(address)
        try:
            return _configured(connection, address, _SETTINGS | dict(settings or {}))
        except BaseException:
            connection.close()
            raise
    except psycopg.Error as error:
        problem = trouble(address.location, error, "Check the URL, and that the server is up.")
    # Not chained: psycopg's error keeps the connection's parameters.
    raise Unreachable(str(problem))


def _open(address: Address) -> psycopg.Connection[Any]:
    parameters = address.parameters
    try:
        return psycopg.connect(autocommit=True, prepare_threshold=None, **parameters)
    except psycopg.OperationalError as error:
        if "unsupported startup parameter" not in str(error) or not address.settings:
            raise
    # PgBouncer takes no `options`. Each transaction will set them.
    parameters = parameters | {"options": ""}
    return psycopg.connect(autocommit=True, prepare_threshold=None, **parameters)


def _configured(
    connection: psycopg.Connection[Any], address: Address, settings: dict[str, str]
) -> Pipeline:
    encoding = connection.info.parameter_status("server_encoding")
    if encoding not in ("UTF8", "SQL_ASCII"):
        raise Unreachable(
            f"Cannot use {address.location}: its encoding, {encoding}, cannot hold all text. "
            "Create a database with ENCODING 'UTF8'."
        )
    ((process, standby),) = connection.execute("SELECT pg_backend_pid(), pg_is_in_recovery()")
    # A pooler greets its client with a process id of its own making.
    pooled = process != connection.info.backend_pid if address.pooled is None else address.pooled
    values = {name: quote(value) for name, value in (address.settings | settings).items()}
    statement = "SELECT " + ", ".join(
        f"set_config({quote(name)}, {value}, {pooled})"
        for name, value in (values | {"synchronous_commit": _DURABLE}).items()
    )
    if not pooled:
        connection.execute(statement.encode())
    register_loaders(connection.adapters)
    return Pipeline(connection, preamble=statement.encode() if pooled else None, standby=standby)


class Connections:
    """A pool in which a caller opens the connection that it lacks, and so hears at once why it
    cannot. The one used last is used next, since it has the statements prepared.
    """

    def __init__(self, address: Address, settings: Mapping[str, str] | None = None) -> None:
        self._address = address
        self._settings = settings
        self._closed = False
        self._idle: list[Pipeline] = []
        self._inherited: list[Pipeline] = []
        self._reaper = Background("postgres-idle", self._close_unused)
        self.after_fork()
        after_fork(self)

    def after_fork(self) -> None:
        self._inherited += self._idle  # Neither used nor closed: the parent shares their sockets.
        self._idle = []
        self._changed = threading.Condition(threading.Lock())
        self._queue: deque[object] = deque()
        self._lent = 0
        self._opening = False
        self._refusal = (0.0, "")

    @contextmanager
    def borrowed(self, *, written_at: float = 0) -> Iterator[Pipeline]:
        """Give it back with its transaction ended, or closed. It will see what was written then."""
        while not self._usable(connection := self._take(), written_at):
            connection.close()
            self._give_back(connection)
        try:
            yield connection
        finally:
            if connection.closed:
                self.close_idle()  # What ended this one has most likely ended those too.
            self._give_back(connection)

    def _usable(self, connection: Pipeline, written_at: float) -> bool:
        # By now, the address may lead to a primary again, which the standby lags behind.
        oldest = max(written_at, time.monotonic() - _LONGEST_ON_STANDBY)
        return not (connection.standby and connection.opened_at < oldest) and connection.alive()

    def _take(self) -> Pipeline:
        asked_at = time.monotonic()
        while (connection := self._idle_or_leave_to_open(asked_at)) is None:
            try:
                connection = connect(self._address, self._settings)
                self._reaper.wake()
                break
            except Unreachable as error:
                self._refusal = (time.monotonic(), str(error))
            finally:
                with self._changed:
                    self._opening = False
                    self._lent += connection is not None
                    self._changed.notify_all()
        return connection

    def _idle_or_leave_to_open(self, asked_at: float) -> Pipeline | None:
        """First come, first served."""
        with self._changed:
            self._queue.append(me := object())
            try:
                while True:
                    if self._closed:
                        raise StorageError(
                            f"{self._address.location} was closed. Build a new AgentMemory."
                        )
                    (refused_at, reason), now = self._refusal, time.monotonic()
                    # With some connections left, the server may be only full: make do with those.
                    if refused_at > asked_at and not (self._lent or self._idle):
                        raise Unreachable(reason)
                    if self._queue[0] is me and self._idle:
                        self._lent += 1
                        return self._idle.pop()
                    if self._queue[0] is me and self._may_open(now - refused_at):
                        self._opening = True
                        return None
                    if now > asked_at + PATIENCE:
                        raise StorageError(
                            f"Cannot use {self._address.location}: no connection came free in "
                            f"{PATIENCE:.0f} s. Look for slow transactions, or raise pool_size in "
                            "the URL."
                        )
                    self._changed.wait(_PAUSE_WHEN_FULL)
            finally:
                self._queue.remove(me)
                self._changed.notify_all()

    def _may_open(self, since_refusal: float) -> bool:
        full = self._lent and since_refusal < _PAUSE_WHEN_FULL
        return not (self._opening or full) and self._lent < self._address.pool_size

    def _give_back(self, connection: Pipeline) -> None:
        with self._changed:
            self._lent -= 1
            if self._closed:
                connection.close()
            if not connection.closed:
                self._idle.append(connection)
            self._changed.notify_all()

    def close_idle(self, seconds: float = 0) -> None:
        """Close the connections that have not been used for so long."""
        with self._changed:
            for connection in self._idle:
                if connection.heard_at <= time.monotonic() - seconds:
                    connection.close()
            self._idle = [connection for connection in self._idle if not connection.closed]

    def _close_unused(self) -> float | None:
        self.close_idle(_LONGEST_IDLE)
        return _LONGEST_IDLE / 10 if self._idle or self._lent else None

    def close(self) -> None:
        self._closed = True
        self._reaper.stop()
        self.close_idle()
