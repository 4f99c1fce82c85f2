"""Running a function until its transaction commits.

An ordinary write is serializable, and waits for no lock of ours: the server rolls back one of two
that clash, and it is run again after a random pause. A long write could lose to short ones for
ever, so one that keeps losing takes the gate (see `locks`) and runs alone, as migrations do.
"""

import contextlib
import random
import time
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TypeVar

import psycopg

from agent_memory import Background
from agent_memory.engine import Conflict, Transaction

from . import errors, locks, planner
from .connections import PATIENCE, Connections
from .locks import LOCK_WAIT
from .pipeline import Pipeline
from .transaction import READ, Mode, PipelinedTransaction
from .url import Address

T = TypeVar("T")

_WRITE = Mode("SERIALIZABLE")
_MIGRATION = replace(_WRITE, taken=(locks.LONG, locks.GATE), lock_wait=LOCK_WAIT)

_MIGRATION_PATIENCE = 600.0
_LOSSES_BEFORE_GATE = 3
_SECONDS_BEFORE_GATE = 1.0
_LONGEST_PAUSE = 0.25


class _Failed(Exception):
    """An attempt ended on an error of the server."""

    def __init__(self, error: psycopg.Error, *, committing: bool = False) -> None:
        self.error = error
        self.committing = committing


class Retrier:
    def __init__(self, address: Address) -> None:
        self._location = address.location
        # Two pools, so that reads never queue behind writes.
        self._readers = Connections(address)
        self._writers = Connections(address, {"lock_timeout": f"{LOCK_WAIT * 1000:.0f}"})
        self._written_at = 0.0
        self._growth = planner.Growth()
        self._analyzer = Background("postgres-analyze", self._analyze)

    def read(self, fn: Callable[[Transaction], T]) -> T:
        return self._run(fn, READ, _Setbacks(PATIENCE))

    def write(self, fn: Callable[[Transaction], T], *, waited: float = 0) -> T:
        """`waited` is the seconds for which it has queued behind others of its subject."""
        return self._run(fn, _WRITE, _Setbacks(PATIENCE, lock_patience=PATIENCE - waited))

    def write_shared(self, fn: Callable[[Transaction], T]) -> T:
        """For many callers, who should not all wait for what is in the way of one."""
        return self._run(fn, _WRITE, _Setbacks(LOCK_WAIT, lock_patience=0, shared=True))

    def write_fast(self, fn: Callable[[Transaction], T], subjects: Collection[str]) -> T:
        mode = Mode("READ COMMITTED", subjects=frozenset(map(locks.of_subject, subjects)))
        return self._run(fn, mode, _Setbacks(0, shared=True))

    def write_exclusive(
        self, fn: Callable[[Transaction], T], subject: str | None, user: bytes | None
    ) -> T:
        # It outwaits a short write that it meets, which gives up first.
        mode = replace(_WRITE, lock_wait=3 * LOCK_WAIT)
        if user is not None:
            mode = replace(mode, gate=locks.LONG, taken=(locks.of_user(user),), user=user)
        elif subject is not None:
            mode = replace(mode, taken=(locks.of_subject(subject),))
        return self._run(fn, mode, _Setbacks(PATIENCE))

    def write_alone(self, fn: Callable[[Transaction], T]) -> T:
        return self._run(fn, _MIGRATION, _Setbacks(_MIGRATION_PATIENCE))

    def _analyze(self) -> None:
        with contextlib.suppress(Conflict):  # The next look will do.
            self.write_fast(planner.analyze_grown, ())

    def close(self) -> None:
        self._analyzer.stop()
        self._readers.close()
        self._writers.close()

    def _run(self, fn: Callable[[Transaction], T], mode: Mode, setbacks: "_Setbacks") -> T:
        connections = self._writers if mode.writable else self._readers
        while True:
            try:
                with connections.borrowed(written_at=self._written_at) as connection:
                    began = time.monotonic()
                    result, inserted = _attempt(connection, fn, setbacks.stricter(mode))
            except _Failed as failed:
                failure = failed
            else:
                if mode.writable:
                    self._written_at = time.monotonic()
                if self._growth.due(inserted):
                    self._analyzer.wake()
                return result
            setbacks.note(failure, self._location, writable=mode.writable)
            longest = (time.monotonic() - began) * 2 ** min(setbacks.count - 1, 10)
            time.sleep(random.uniform(0, min(longest, _LONGEST_PAUSE)))


class _Setbacks:
    """The failed attempts of one call, and whether another is worth making."""

    def __init__(
        self, patience: float, *, lock_patience: float | None = None, shared: bool = False
    ) -> None:
        self._patience, self._shared = patience, shared
        self._lock_patience = patience if lock_patience is None else lock_patience
        # An idle connection may have died unnoticed or lead to a former primary, and the server
        # reports some races for a key as a duplicate. What comes back again is no accident.
        excuses = [errors.lost, errors.read_only, errors.duplicate, *[errors.seen_twice] * 3]
        self._excuses = excuses if patience else []
        self._since: float | None = None
        self._seconds = 0.0
        self._losses = 0
        self._lost_once = False
        self.count = 0

    def stricter(self, mode: Mode) -> Mode:
        """The mode of the next attempt."""
        if not (self.count and mode.writable):
            return mode
        if mode.user is not None and self._lost_once:
            # The server compares whole pages, so a long write loses to other users' short ones.
            # The user's lock already keeps out all who write that user's rows.
            mode = replace(mode, isolation="REPEATABLE READ")
        starving = self._losses >= _LOSSES_BEFORE_GATE and self._seconds >= _SECONDS_BEFORE_GATE
        if starving and locks.GATE not in mode.taken:
            mode = replace(mode, taken=(*mode.taken, locks.GATE))
        # A lock is free only once all who hold it are done, and some may be slow.
        return replace(mode, lock_wait=max(mode.lock_wait, LOCK_WAIT, self._seconds / 4))

    def note(self, failure: _Failed, location: str, *, writable: bool) -> None:
        """Raises what the caller should hear, if that was the last attempt."""
        error = failure.error
        self.count += 1
        self._since = self._since or time.monotonic()
        self._seconds = time.monotonic() - self._since
        if errors.lost(error) and failure.committing:
            raise errors.OutcomeUnknown(
                f"The connection to {location} was lost during a commit, so the write "
                "may or may not have been saved. Read it back before you repeat it."
            )
        for excuse in self._excuses:
            if excuse(error) and (writable or excuse is errors.lost):
                self._excuses.remove(excuse)
                return
        blocked = errors.blocked(error)
        if errors.unexpected(error) or not self._patience:
            raise Conflict
        if not (errors.outrun(error) or blocked):
            raise errors.explained(location, error, writable=writable)
        patience = (self._lock_patience if writable else 0) if blocked else self._patience
        if self._seconds >= patience:
            if self._shared:
                raise Conflict
            raise errors.trouble(
                location,
                error,
                "Nothing was changed. Another transaction is in the way: find it in "
                "pg_stat_activity, end it, and try again.",
            )
        # Running alone is no help against a lock: its holder holds the gate too.
        self._losses = 0 if blocked else self._losses + 1
        self._lost_once |= not blocked


def _attempt(connection: Pipeline, fn: Callable[[Transaction], T], mode: Mode) -> tuple[T, int]:
    """The result, and how many values it inserted."""
    tx = PipelinedTransaction(connection, mode)
    try:
        if mode.taken:
            tx.begin()
        result = fn(tx)
        tx.commit()
    except Exception as error:
        if tx.failure is None or not (error is tx.failure or errors.passing(tx.failure)):
            raise
        if tx.committing and not mode.writable:
            return result, 0  # All of it was read before the connection went.
        raise _Failed(tx.failure, committing=tx.committing) from None
    finally:
        if (failure := tx.failure) is not None and (
            errors.lost(failure)
            or errors.replanned(failure)
            # After a failover, new connections reach the new primary.
            or (mode.writable and errors.read_only(failure))
        ):
            connection.close()
        tx.end()
    return result, tx.growth.values
