"""Working off the queue: for a caller who waits, and in the background."""

import asyncio
import time
import weakref
from collections.abc import Callable, Mapping

from agent_memory import PluginDisabled, Transaction, blocking, offload

from ..results import MemoryEntry
from ..service import UserMemoryService
from ..tables import memories, queue, sources
from ..tables.scope import Scope
from .batch import PAUSES, Outcome, learn_next
from .workers import AT_ONCE, GLANCE

_HURRY = 0.1
"""The share of each pause that a caller who waits sits out."""

_LOOK_AGAIN = 0.1


async def learn_pending(
    service: UserMemoryService,
    scope: Scope,
    *,
    retries: int = len(PAUSES) - 1,
    report: Callable[[Outcome], None] | None = None,
) -> list[MemoryEntry]:
    """Return once the turns that wait now are learned, by whoever, with what they taught."""
    db, user_id = service.db, scope.user_id
    wanted = await db.aread(lambda tx: queue.waiting(tx, user_id))
    left = set(wanted)
    while left:
        outcome = await learn_next(service, user_id, retries=retries)
        if report:
            report(outcome)
        left.difference_update(outcome.learned)
        if not outcome.learned:
            await _sleep(outcome.pause * _HURRY or _LOOK_AGAIN)
            left.intersection_update(await db.aread(lambda tx: queue.waiting(tx, user_id)))
            if left and outcome.busy:
                await db.awrite(lambda tx: queue.mend(tx, user_id), subject=user_id)
    found = await db.aread(lambda tx: _taught_by(tx, scope, wanted)) if wanted else []
    return service.accesses.seen(user_id, found)


async def _sleep(seconds: float) -> None:
    await offload(lambda: time.sleep(seconds), twin=lambda: asyncio.sleep(seconds))


def _taught_by(tx: Transaction, scope: Scope, turns: Mapping[str, str]) -> list[MemoryEntry]:
    taught = {
        memory_id
        for session_id in set(turns.values())
        for memory_id, places in sources.of_session(tx, scope.user_id, session_id).items()
        if any(each.turn_id in turns and each.by != "tool" for each in places)
    }
    found = memories.by_id(tx, scope, taught, "corrected = 0").values()
    return sorted(found, key=lambda entry: (entry.created_at, entry.id))


def start(service: UserMemoryService) -> None:
    """Learn what falls due, until the workers are stopped or nothing uses the service."""
    alive = weakref.ref(service)

    def until_due() -> float | None:
        if (still := alive()) is None:
            return None
        return min(_soonest(still).values(), default=GLANCE)

    def learn() -> bool:
        if (still := alive()) is None:
            return False
        due = (user_id for user_id, wait in _soonest(still).items() if wait <= 0)
        outcomes = (_learn_next(still, x, retries=len(PAUSES), only_if_due=True) for x in due)
        return any(not outcome.busy for outcome in outcomes)

    if service.extractor:
        service.workers.start(until_due, learn)


_learn_next = blocking(learn_next)


def _soonest(service: UserMemoryService) -> dict[str, float]:
    try:
        return service.db.read(lambda tx: queue.soonest(tx, 2 * AT_ONCE))
    except PluginDisabled:
        return {}
