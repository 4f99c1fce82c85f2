"""Leases on threads, across processes: waiting for one, renewing it, and outliving its holder.

`hold` takes a lease, and so does each run. The two kinds do not wait for each other.
"""

import asyncio
import contextlib
import math
import os
import random
import secrets
import socket
import time
import zlib
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

from agent_memory import (
    AgentMemoryError,
    Background,
    Database,
    Transaction,
    after_fork,
    offload,
)

LEASE_SECONDS = 25.0
RENEWALS_PER_LEASE = 5

ABANDONED_SECONDS = 600.0
"""How long after its end a lease is surely not that of a living run whose renewal has to wait."""

_GRACE_WRITES = 10
_LONGEST_PAUSE = 0.2


class _Process:
    """Names this process's holders so that a neighbour can tell at once when it has died."""

    def __init__(self) -> None:
        self.after_fork()
        after_fork(self)

    def after_fork(self) -> None:
        self._machine = _machine()
        self._name = f"{self._machine}.{os.getpid()}.{secrets.token_hex(6)}."
        self._numbers = count()
        self.holders: set[str] = set()

    def new_holder(self) -> str:
        return f"{self._name}{next(self._numbers)}."

    def knows_is_gone(self, holder: str) -> bool:
        if holder.startswith(self._name):
            return holder not in self.holders
        machine, _, rest = holder.partition(".")
        if machine != self._machine or os.name != "posix":
            return False
        try:
            os.kill(int(rest.partition(".")[0]), 0)  # Signal 0 only asks whether it exists.
        except OSError as error:
            return isinstance(error, ProcessLookupError)
        return False


def _machine() -> str:
    """Equal for processes that see the same process ids, and not for two containers."""
    parts = [socket.gethostname()]
    with contextlib.suppress(OSError):
        parts.append(str(Path("/proc/self/ns/pid").readlink()))
        parts.append(Path("/proc/sys/kernel/random/boot_id").read_text())
    return f"{zlib.crc32(repr(parts).encode()):x}"


_process = _Process()
new_holder = _process.new_holder


def expiry() -> float:
    """When a lease that is taken or renewed now runs out."""
    return math.ceil((time.time() + LEASE_SECONDS) * 10) / 10  # An equal row is not written again.


class Lease(NamedTuple):
    holder: str
    expires_at: float

    def stands(self, lapsed: "Lease | None") -> bool:
        """Whether it keeps others out. `lapsed` is a lease that was given its time to renew."""
        recent = self.expires_at > time.time() - ABANDONED_SECONDS
        return recent and self != lapsed and not _process.knows_is_gone(self.holder)


Attempt = Callable[[Lease | None], Awaitable[Lease | None]]
"""Takes a lease, or returns the one in the way. It is given the argument for `Lease.stands`."""


async def wait_for(attempt: Attempt, timeout: float | None) -> bool:
    """Try until it succeeds. False if another still holds the lease after `timeout` seconds.

    A lease also runs out when nobody can write, as behind a scrub. So one that has run out is taken
    over only after several writes have gone through, with pauses, and no renewal among them.
    """
    deadline, pause = time.monotonic() + (math.inf if timeout is None else timeout), 0.005
    seen: Counter[Lease] = Counter()
    lapsed = None
    while other := await attempt(lapsed):
        if other.expires_at <= time.time():
            seen[other] += 1
            lapsed, nap = other if seen[other] >= _GRACE_WRITES else None, _LONGEST_PAUSE
        elif (left := deadline - time.monotonic()) > 0:
            nap, pause = min(left, pause), min(pause * 2, _LONGEST_PAUSE)
        else:
            return False
        nap *= random.uniform(0.5, 1)
        await offload(partial(time.sleep, nap), twin=partial(asyncio.sleep, nap))
    return True


class Renewals:
    """Renews the leases of one saver, from a thread that runs while there are any."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._thread = Background("leases", self._renew, linger=LEASE_SECONDS / RENEWALS_PER_LEASE)
        self.after_fork()
        after_fork(self)

    def after_fork(self) -> None:
        self._held: dict[str, tuple[str, float]] = {}
        """For each holder, its thread and when it began."""
        self._renewed = -math.inf
        self._watching = False

    def begin(self, holder: str, thread_id: str) -> None:
        """From now on the holder counts as living, and any lease that it has is renewed."""
        _process.holders.add(holder)
        self._held[holder] = thread_id, time.monotonic()
        if not self._watching:  # Waking the thread for each run would cost it time.
            self._watching = True
            self._thread.wake()

    def end(self, holder: str) -> None:
        self._held.pop(holder, None)
        _process.holders.discard(holder)

    def _renew(self) -> float | None:
        """Renew all leases once any is due. Returns the seconds until the next look."""
        self._watching = False
        if not (held := self._held.copy()):
            return None
        self._watching = True
        interval = LEASE_SECONDS / RENEWALS_PER_LEASE
        oldest = max(self._renewed, min(began for _, began in held.values()))
        if (left := oldest + interval - time.monotonic()) > 0:
            return left
        began = time.monotonic()
        with contextlib.suppress(AgentMemoryError):  # Then it is tried again in a moment.
            self._db.write(lambda tx: _renew(self._held.copy(), tx))
            self._renewed = began
        return _LONGEST_PAUSE / 2


def _renew(held: dict[str, tuple[str, float]], tx: Transaction) -> None:
    """A run's own writes renew its lease too, and a row that they keep busy is left alone."""
    until = expiry()
    stale = until - LEASE_SECONDS / RENEWALS_PER_LEASE / 2
    rows = [(until, thread_id, holder, stale) for holder, (thread_id, _) in held.items()]
    for table, end in (("checkpoint_holds", "expires_at"), ("checkpoint_threads", "held_until")):
        tx.executemany(
            f"UPDATE {table} SET {end} = ? WHERE thread_id = ? AND holder = ? AND {end} < ?", rows
        )
