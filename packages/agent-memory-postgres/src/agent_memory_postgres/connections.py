"""Connections to the server: opening them, and pools that outlast an outage and a fork."""

import os
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from agent_memory import StorageError

from .adapters import register_loaders
from .errors import Unreachable, trouble
from .url import Address

Connection = psycopg.Connection[Any]

PATIENCE = 30.0
"""Seconds that a call waits for a connection or a lock, as it does on SQLite."""

_POOL_NAME = "agent-memory-postgres"

_SESSION = f"""
    SET standard_conforming_strings = on;
    SET jit = off;
    SET lock_timeout = {PATIENCE * 1000:.0f};
    -- So that the server frees the locks of a replica whose machine has died.
    SET tcp_keepalives_idle = 15;
    SET tcp_keepalives_interval = 5;
    SET tcp_keepalives_count = 3;
    -- A write returns once it is on disk. A stricter setting stays as it is.
    SELECT set_config('synchronous_commit', 'on', false)
        WHERE current_setting('synchronous_commit') = 'off';
"""


def connect(address: Address) -> Connection:
    """A connection outside the pools, or `StorageError` with the reason why there is none."""
    try:
        connection = psycopg.connect(autocommit=True, **address.parameters)
        _configure(connection)
    except psycopg.Error as error:
        problem = trouble(address.location, error, "Check the URL, and that the server is up.")
    else:
        encoding = connection.info.parameter_status("server_encoding")
        if encoding in ("UTF8", "SQL_ASCII"):
            return connection
        connection.close()
        problem = StorageError(
            f"Cannot use {address.location}: its encoding, {encoding}, cannot hold all text. "
            "Create a database with ENCODING 'UTF8'."
        )
    # Not chained: psycopg's error keeps the connection's parameters.
    raise Unreachable(str(problem))


def _configure(connection: Connection, settings: str = "") -> None:
    register_loaders(connection.adapters)
    connection.prepared_max = 256
    connection.prepare_threshold = 2
    connection.execute(_SESSION + settings)


class Connections:
    """psycopg's pool hides why it cannot connect, and tries again ever more slowly. So a pool
    lasts only while the server answers: after that each call finds out for itself, at once.
    """

    def __init__(self, address: Address, settings: str = "") -> None:
        self._address = address
        self._settings = settings
        self._opening = threading.Lock()
        self._pool: ConnectionPool[Connection] | None = None
        self._last_refusal = (0.0, "")
        self._closed = False
        _all.add(self)

    @contextmanager
    def borrowed(self) -> Iterator[Connection]:
        """Give it back outside any transaction, or closed."""
        pool, connection = self._take()
        try:
            yield connection
        finally:
            if connection.closed:
                _close(pool)  # What ended this one has most likely ended the idle ones too.
            pool.putconn(connection)

    def _take(self) -> tuple[ConnectionPool[Connection], Connection]:
        deadline = time.monotonic() + PATIENCE
        while True:
            pool = self._current()
            try:
                return pool, pool.getconn(deadline - time.monotonic())
            except PoolClosed:
                continue
            except PoolTimeout:
                raise StorageError(
                    f"Cannot use {self._address.location}: no connection came free in "
                    f"{PATIENCE:.0f} s. Look for slow transactions, or raise pool_size in the URL."
                ) from None

    def _current(self) -> ConnectionPool[Connection]:
        asked_at = time.monotonic()
        with self._opening:
            if self._closed:
                raise StorageError(f"{self._address.location} was closed. Build a new AgentMemory.")
            if self._pool is None or self._pool.closed:
                self._require_server(asked_at)
                self._pool = ConnectionPool(
                    kwargs={**self._address.parameters, "autocommit": True},
                    min_size=0,
                    max_size=self._address.pool_size,
                    configure=lambda connection: _configure(connection, self._settings),
                    reconnect_timeout=0,
                    reconnect_failed=_close_if_empty,
                    name=_POOL_NAME,
                    num_workers=1,
                    open=True,
                )
            return self._pool

    def _require_server(self, asked_at: float) -> None:
        """Callers who queued behind a failed attempt share its answer."""
        refused_at, reason = self._last_refusal
        if refused_at > asked_at:
            raise Unreachable(reason)
        try:
            connect(self._address).close()
        except Unreachable as error:
            self._last_refusal = (time.monotonic(), str(error))
            raise

    def close(self) -> None:
        with self._opening:
            self._closed = True
        if self._pool is not None:
            _close(self._pool)

    def _follow_fork(self) -> None:
        _inherited.append(self._pool)
        self._pool, self._opening = None, threading.Lock()


def _close_if_empty(pool: ConnectionPool[Any]) -> None:
    """A pool that cannot grow makes do with what it has. With nothing, its callers must hear."""
    if not pool.get_stats().get("pool_size"):
        _close(pool)


def _close(pool: ConnectionPool[Any]) -> None:
    if threading.current_thread().name.startswith(_POOL_NAME):
        threading.Thread(target=pool.close, daemon=True).start()  # Closing waits for this thread.
    else:
        pool.close()


_all: weakref.WeakSet[Connections] = weakref.WeakSet()

_inherited: list[object] = []
"""A parent's pools. Its child must neither use nor close them: they share their sockets."""


def _start_afresh_in_child() -> None:
    for connections in _all:
        connections._follow_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh_in_child)
