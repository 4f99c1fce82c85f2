"""Leases that admit one run at a time to a thread, across processes."""

import asyncio
import contextlib
import math
import random
import secrets
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from agent_memory import (
    AgentMemoryError,
    Background,
    Database,
    InvalidInput,
    Transaction,
    after_fork,
    get_logger,
    offload,
)

from ..errors import ThreadBusy

LEASE_SECONDS = 25.0
RENEWALS_PER_LEASE = 5

ABANDONED_SECONDS = 600.0
"""How long after its end a lease is surely not that of a living run whose renewal has to wait."""

_GRACE_WRITES = 10
_LONGEST_PAUSE = 0.2

log = get_logger("agent_memory.checkpointer")


class Lease(NamedTuple):
    holder: str
    expires_at: float


class Holds:
    """Takes and returns leases, and renews them from one thread that runs while there are any.

    A lease also runs out when nobody can write, as behind a scrub. So one that has run out is taken
    over only after several writes have gone through, with pauses, and no renewal among them.
    """

    def __init__(self, db: Database) -> None:
        self._db = db
        self._renewals = Background("holds", self._renew, linger=LEASE_SECONDS / RENEWALS_PER_LEASE)
        self.after_fork()
        after_fork(self)

    def after_fork(self) -> None:
        self._held: dict[str, tuple[str, float]] = {}
        """For each holder, its thread and when it took it."""
        self._renewed = -math.inf

    async def take(self, thread_id: str, timeout: float | None) -> str:
        """The token of a new lease, within `timeout` seconds."""
        if not (timeout is None or (isinstance(timeout, int | float) and timeout >= 0)):
            raise InvalidInput("timeout must be a number of seconds, 0 or more, or None.")
        holder = secrets.token_hex(16)
        with self._given_back_if_cancelled(thread_id, holder):
            await self._wait_for(thread_id, holder, math.inf if timeout is None else timeout)
        self._held[holder] = thread_id, time.monotonic()
        self._renewals.wake()
        return holder

    async def _wait_for(self, thread_id: str, holder: str, timeout: float) -> None:
        deadline, pause = time.monotonic() + timeout, 0.005
        seen: Counter[Lease] = Counter()
        dead = None
        while other := await self._db.awrite(partial(_take, thread_id, holder, dead)):
            if other.expires_at <= time.time():
                seen[other] += 1
                dead, nap = other if seen[other] >= _GRACE_WRITES else None, _LONGEST_PAUSE
            elif (left := deadline - time.monotonic()) > 0:
                nap, pause = min(left, pause), min(pause * 2, _LONGEST_PAUSE)
            else:
                raise ThreadBusy(
                    f"Another run holds the thread {thread_id!r}. Try again when it is done, "
                    "or give hold a timeout to wait."
                )
            nap *= random.uniform(0.5, 1)
            await offload(partial(time.sleep, nap), twin=partial(asyncio.sleep, nap))

    async def give_back(self, thread_id: str, holder: str) -> None:
        self._held.pop(holder, None)
        with self._given_back_if_cancelled(thread_id, holder):
            was_held = await self._db.awrite(partial(_give_back, thread_id, holder))
        if not was_held:
            log.warning("hold_lapsed", advice="Another run may have entered the thread meanwhile.")

    @contextlib.contextmanager
    def _given_back_if_cancelled(self, thread_id: str, holder: str) -> Iterator[None]:
        """The write that was being awaited may or may not commit. A deferred one comes after it."""
        try:
            yield
        except asyncio.CancelledError:
            self._db.defer(partial(_give_back, thread_id, holder))
            raise

    def _renew(self) -> float | None:
        """Renew all leases once any is due. Returns the seconds until the next look."""
        if not (held := self._held.copy()):
            return None
        interval = LEASE_SECONDS / RENEWALS_PER_LEASE
        oldest = max(self._renewed, min(taken for _, taken in held.values()))
        if (left := oldest + interval - time.monotonic()) > 0:
            return left
        began = time.monotonic()
        with contextlib.suppress(AgentMemoryError):  # Then it is tried again in a moment.
            self._db.write(partial(_renew, [(h, thread_id) for h, (thread_id, _) in held.items()]))
            self._renewed = began
        return _LONGEST_PAUSE / 2


def _take(thread_id: str, holder: str, dead: Lease | None, tx: Transaction) -> Lease | None:
    """Returns the lease that is in the way, if there is one other than `dead`."""
    sql = "SELECT holder, expires_at FROM checkpoint_holds WHERE thread_id = ?"
    row, now = tx.execute(sql, (thread_id,)).fetchone(), time.time()
    if row and (other := Lease(*row)) != dead and other.expires_at > now - ABANDONED_SECONDS:
        return other
    tx.execute(
        "INSERT INTO checkpoint_holds (thread_id, holder, expires_at) VALUES (?, ?, ?)"
        " ON CONFLICT (thread_id) DO UPDATE"
        " SET holder = excluded.holder, expires_at = excluded.expires_at",
        (thread_id, holder, now + LEASE_SECONDS),
    )
    return None


def _renew(held: list[tuple[str, str]], tx: Transaction) -> None:
    tx.executemany(
        "UPDATE checkpoint_holds SET expires_at = ? WHERE holder = ? AND thread_id = ?",
        [(time.time() + LEASE_SECONDS, *lease) for lease in held],
    )


def _give_back(thread_id: str, holder: str, tx: Transaction) -> bool:
    sql = "DELETE FROM checkpoint_holds WHERE thread_id = ? AND holder = ?"
    return bool(tx.execute(sql, (thread_id, holder)).rowcount)


def drop_abandoned(tx: Transaction) -> None:
    tx.execute(
        "DELETE FROM checkpoint_holds WHERE expires_at <= ?", (time.time() - ABANDONED_SECONDS,)
    )
