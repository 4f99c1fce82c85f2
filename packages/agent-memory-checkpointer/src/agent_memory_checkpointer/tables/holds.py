"""The leases of `hold`: the table `checkpoint_holds`."""

import asyncio
import contextlib
import time
from collections.abc import Iterator
from functools import partial

from agent_memory import Database, InvalidInput, Transaction, get_logger

from .. import leases
from ..errors import ThreadBusy
from ..leases import Lease, Renewals

log = get_logger("agent_memory.checkpointer")


class Holds:
    def __init__(self, db: Database, renewals: Renewals) -> None:
        self._db = db
        self._renewals = renewals

    async def take(self, thread_id: str, timeout: float | None) -> str:
        """The holder of a new lease, within `timeout` seconds."""
        if not (timeout is None or (isinstance(timeout, int | float) and timeout >= 0)):
            raise InvalidInput("timeout must be a number of seconds, 0 or more, or None.")

        async def attempt(lapsed: Lease | None) -> Lease | None:
            return await self._db.awrite(partial(_take, thread_id, holder, lapsed))

        self._renewals.begin(holder := leases.new_holder(), thread_id)
        try:
            with self._given_back_if_cancelled(thread_id, holder):
                if await leases.wait_for(attempt, timeout):
                    return holder
            raise ThreadBusy(
                f"Another run holds the thread {thread_id!r}. Try again when it is done, "
                "or give hold a timeout to wait."
            )
        except BaseException:
            self._renewals.end(holder)
            raise

    async def give_back(self, thread_id: str, holder: str) -> None:
        try:
            with self._given_back_if_cancelled(thread_id, holder):
                was_held = await self._db.awrite(partial(_give_back, thread_id, holder))
        finally:
            self._renewals.end(holder)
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


def _take(thread_id: str, holder: str, lapsed: Lease | None, tx: Transaction) -> Lease | None:
    sql = "SELECT holder, expires_at FROM checkpoint_holds WHERE thread_id = ?"
    if (row := tx.execute(sql, (thread_id,)).fetchone()) and Lease(*row).stands(lapsed):
        return Lease(*row)
    tx.execute(
        "INSERT INTO checkpoint_holds (thread_id, holder, expires_at) VALUES (?, ?, ?)"
        " ON CONFLICT (thread_id) DO UPDATE"
        " SET holder = excluded.holder, expires_at = excluded.expires_at",
        (thread_id, holder, leases.expiry()),
    )
    return None


def _give_back(thread_id: str, holder: str, tx: Transaction) -> bool:
    sql = "DELETE FROM checkpoint_holds WHERE thread_id = ? AND holder = ?"
    return bool(tx.execute(sql, (thread_id, holder)).rowcount)


def drop_abandoned(tx: Transaction) -> None:
    cutoff = time.time() - leases.ABANDONED_SECONDS
    tx.execute("DELETE FROM checkpoint_holds WHERE expires_at <= ?", (cutoff,))
