"""Running a function until its transaction commits.

Writes are serializable and take no lock of ours that would make one wait for another: the server
rolls back one of two that clash, and it is run again after a random pause. A long write could lose
to short ones for ever, so every write also holds a gate, shared. One that keeps losing takes the
gate for itself and runs alone, as migrations do.
"""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TypeVar

import psycopg

from agent_memory.engine import Transaction

from . import errors
from .connections import PATIENCE, Connection, Connections
from .transaction import READ, PipelinedTransaction
from .url import Address

T = TypeVar("T")

_GATE = int.from_bytes(b"agentmem")
_WRITE = (
    b"BEGIN ISOLATION LEVEL SERIALIZABLE",
    b"SELECT pg_advisory_xact_lock_shared(%d)" % _GATE,
)

_LOCK_WAIT = 0.25
"""Seconds after which a blocked write gives its connection back, so that others can use it."""

_WRITE_SESSION = f"""
    SET lock_timeout = {_LOCK_WAIT * 1000:.0f};
    -- Scanning even a tiny table counts as reading all of it, and so clashes with all its writers.
    SET enable_seqscan = off;
"""

_MIGRATION_PATIENCE = 600.0
_LOSSES_BEFORE_GATE = 3
_SECONDS_BEFORE_GATE = 1.0
_LONGEST_PAUSE = 0.25


class _Failed(Exception):
    """An attempt ended on an error of the server."""

    def __init__(self, error: psycopg.Error, *, committing: bool = False) -> None:
        self.error = error
        self.committing = committing


class Attempts:
    def __init__(self, address: Address) -> None:
        self._location = address.location
        # Two pools, so that reads never queue behind writes.
        self._readers = Connections(address)
        self._writers = Connections(address, _WRITE_SESSION)

    def read(self, fn: Callable[[Transaction], T]) -> T:
        return self._run(fn, writable=False, patience=PATIENCE)

    def write(self, fn: Callable[[Transaction], T]) -> T:
        return self._run(fn, writable=True, patience=PATIENCE)

    def write_once(self, fn: Callable[[Transaction], T]) -> T:
        return self._run(fn, writable=True, patience=0)

    def write_alone(self, fn: Callable[[Transaction], T]) -> T:
        return self._run(fn, writable=True, patience=_MIGRATION_PATIENCE, always_alone=True)

    def close(self) -> None:
        self._readers.close()
        self._writers.close()

    def _run(
        self,
        fn: Callable[[Transaction], T],
        *,
        writable: bool,
        patience: float,
        always_alone: bool = False,
    ) -> T:
        connections = self._writers if writable else self._readers
        setbacks = _Setbacks(self._location, writable=writable, patience=patience)
        while True:
            try:
                with connections.borrowed() as connection:
                    began = time.monotonic()
                    alone = always_alone or (writable and setbacks.starving)
                    # The gate is free only once all who hold it are done, and some may be slow.
                    with _gate(connection, setbacks.seconds / 4) if alone else nullcontext():
                        return _attempt(connection, fn, writable=writable)
            except _Failed as failed:
                failure = failed
            setbacks.note(failure)
            longest = (time.monotonic() - began) * 2 ** min(setbacks.losses, 10)
            time.sleep(random.uniform(0, min(longest, _LONGEST_PAUSE)))


class _Setbacks:
    """The failed attempts of one call, and whether another is worth making."""

    def __init__(self, location: str, *, writable: bool, patience: float) -> None:
        self._location, self._writable, self._patience = location, writable, patience
        # An idle connection may have died unnoticed, and the server reports some races for a key
        # as a duplicate. If either happens twice, it is no such accident.
        self._excuses = [errors.lost, errors.duplicate]
        self._since: float | None = None
        self.seconds = 0.0
        self.losses = 0

    @property
    def starving(self) -> bool:
        return self.losses >= _LOSSES_BEFORE_GATE and self.seconds >= _SECONDS_BEFORE_GATE

    def note(self, failure: _Failed) -> None:
        """Raises what the caller should hear, if that was the last attempt."""
        error = failure.error
        self._since = self._since or time.monotonic()
        self.seconds = time.monotonic() - self._since
        if errors.lost(error) and failure.committing:
            raise errors.OutcomeUnknown(
                f"The connection to {self._location} was lost during a commit, so the write "
                "may or may not have been saved. Read it back before you repeat it."
            )
        for excuse in self._excuses:
            if excuse(error):
                self._excuses.remove(excuse)
                return
        if not (errors.outrun(error) or errors.blocked(error)):
            raise errors.explained(self._location, error, writable=self._writable)
        if self.seconds >= self._patience or (errors.blocked(error) and not self._writable):
            raise errors.trouble(
                self._location,
                error,
                "Nothing was changed. Another transaction is in the way: find it in "
                "pg_stat_activity, end it, and try again.",
            )
        # Running alone is no help against a lock: its holder holds the gate too.
        self.losses = self.losses + 1 if errors.outrun(error) else 0


def _attempt(connection: Connection, fn: Callable[[Transaction], T], *, writable: bool) -> T:
    tx = PipelinedTransaction(connection, writable=writable)
    try:
        tx.begin(_WRITE if writable else READ)
        result = fn(tx)
        tx.commit()
    except Exception as error:
        if tx.failure is None or not (error is tx.failure or errors.passing(tx.failure)):
            raise
        if tx.committing and not writable:
            return result  # All of it was read before the connection went.
        raise _Failed(tx.failure, committing=tx.committing) from None
    finally:
        tx.end()
        if writable and isinstance(tx.failure, psycopg.errors.ReadOnlySqlTransaction):
            connection.close()  # After a failover, new connections reach the new primary.
    return result


@contextmanager
def _gate(connection: Connection, wait: float) -> Iterator[None]:
    """Keep all other writes out. It is taken before BEGIN, so that the snapshot is not stale."""
    try:
        try:
            connection.execute(
                f"SET lock_timeout = {max(wait, _LOCK_WAIT) * 1000:.0f};"
                f" SELECT pg_advisory_lock({_GATE})",
                prepare=False,
            )
        except psycopg.Error as error:
            raise _Failed(error) from None
        yield
    finally:
        try:
            connection.execute(f"{_WRITE_SESSION} SELECT pg_advisory_unlock_all()", prepare=False)
        except psycopg.Error:
            connection.close()  # Which lets go of the gate too.
