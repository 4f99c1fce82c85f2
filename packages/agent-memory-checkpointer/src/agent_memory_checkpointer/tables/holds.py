"""Leases that admit one run at a time to a thread, across processes."""

import asyncio
import contextlib
import os
import random
import secrets
import threading
import time
from collections.abc import Iterator
from functools import partial

from agent_memory import AgentMemoryError, Database, InvalidInput, Transaction, get_logger, offload

from ..errors import ThreadBusy

LEASE_SECONDS = 25.0
RENEWALS_PER_LEASE = 5

log = get_logger("agent_memory.checkpointer")


class Holds:
    """Takes and returns leases, and renews them from one thread that runs while there are any."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._reset()

    def _reset(self) -> None:
        self._pid = os.getpid()
        self._lock = threading.Lock()
        self._held: dict[str, str] = {}
        self._renewing = False

    async def take(self, thread_id: str, timeout: float | None) -> str:
        """The token of a new lease, within `timeout` seconds."""
        if not (timeout is None or (isinstance(timeout, int | float) and timeout >= 0)):
            raise InvalidInput("timeout must be a number of seconds, 0 or more, or None.")
        holder, started, pause = secrets.token_hex(16), time.monotonic(), 0.005
        with self._given_back_if_cancelled(thread_id, holder):
            while not await self._db.awrite(partial(_take, thread_id, holder)):
                left = 1 if timeout is None else started + timeout - time.monotonic()
                if left <= 0:
                    raise ThreadBusy(
                        f"Another run holds the thread {thread_id!r}. Try again when it is done, "
                        "or give hold a timeout to wait."
                    )
                nap, pause = min(left, pause * random.uniform(0.5, 1)), min(pause * 2, 0.2)
                await offload(partial(time.sleep, nap), twin=partial(asyncio.sleep, nap))
        self._keep_alive(thread_id, holder)
        return holder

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

    def _keep_alive(self, thread_id: str, holder: str) -> None:
        if self._pid != os.getpid():  # The parent's leases, and its renewing thread, are its own.
            self._reset()
        with self._lock:
            self._held[holder] = thread_id
            if not self._renewing:
                threading.Thread(target=self._renew, name="agent-memory-holds", daemon=True).start()
                self._renewing = True

    def _renew(self) -> None:
        while True:
            time.sleep(LEASE_SECONDS / RENEWALS_PER_LEASE)
            with self._lock:
                if not (held := self._held.copy()):
                    self._renewing = False
                    return
            with contextlib.suppress(AgentMemoryError):  # There is time for several more tries.
                self._db.write(partial(_renew, held))


def _take(thread_id: str, holder: str, tx: Transaction) -> bool:
    now = time.time()
    return bool(
        tx.execute(
            "INSERT INTO checkpoint_holds (thread_id, holder, expires_at) VALUES (?, ?, ?)"
            " ON CONFLICT (thread_id) DO UPDATE"
            " SET holder = excluded.holder, expires_at = excluded.expires_at"
            " WHERE checkpoint_holds.expires_at <= ?",
            (thread_id, holder, now + LEASE_SECONDS, now),
        ).rowcount
    )


def _renew(held: dict[str, str], tx: Transaction) -> None:
    tx.executemany(
        "UPDATE checkpoint_holds SET expires_at = ? WHERE holder = ? AND thread_id = ?",
        [(time.time() + LEASE_SECONDS, *lease) for lease in held.items()],
    )


def _give_back(thread_id: str, holder: str, tx: Transaction) -> bool:
    sql = "DELETE FROM checkpoint_holds WHERE thread_id = ? AND holder = ?"
    return bool(tx.execute(sql, (thread_id, holder)).rowcount)


def drop_lapsed(tx: Transaction) -> None:
    tx.execute("DELETE FROM checkpoint_holds WHERE expires_at <= ?", (time.time(),))
