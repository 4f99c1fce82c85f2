"""Working off the queue: for a caller who waits, and in the background."""

import asyncio
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

from agent_memory import (
    AgentMemoryError,
    PluginDisabled,
    Transaction,
    UserErased,
    blocking,
    offload,
)
from agent_memory.telemetry import span

from .. import ids
from ..language.text import LONGEST_MESSAGE
from ..memories import operations
from ..memories.add import Added
from ..results import MemoryEntry
from ..service import UserMemoryService
from ..tables import memories, queue, sources
from ..tables.scope import Scope
from ..tables.turns import Stored
from .batch import Decision, batch_of, decide
from .extractor.failures import Failure
from .workers import AT_ONCE, GLANCE

PAUSES = (2.0, 8.0, 30.0, 120.0)
"""Seconds before each new try. When they are used up, the rules decide."""

MOST_TURNS = 20
MOST_CHARACTERS = 32_000

_LONGEST_WAIT = 60.0
"""The most that a caller waits because the server has asked for it."""

_HURRY = 0.1
"""The share of each pause that a caller who waits sits out."""

_LOOK_AGAIN = 0.1


class Outcome(NamedTuple):
    """With none of these set, nothing was learned, and it is worth asking again."""

    learned: Sequence[str] = ()
    """The ids of the turns that left the queue."""
    by_rules: bool = False
    pause: float = 0
    """How long a caller who waits should leave a model that has failed."""
    busy: bool = False
    """The queue is held by another, or is empty or not yet due."""


async def learn_next(
    service: UserMemoryService, user_id: str, *, retries: int, only_if_due: bool = False
) -> Outcome:
    """Learn the oldest turns that wait. A failure past `retries` leaves them to the rules."""
    holder, db = ids.new(), service.db
    failures = await db.awrite(
        lambda tx: queue.hold(tx, user_id, holder, only_if_due=only_if_due), subject=user_id
    )
    if failures is None:
        return Outcome(busy=True)
    try:
        with span("upsert_memory", "learn") as counts:
            return await _Hold(service, user_id, holder, failures, counts).learn(retries)
    except UserErased:
        return Outcome()
    except BaseException as error:
        # An error of our own counts as a failure, or each new try would pay for a call.
        failed = isinstance(error, Exception)
        count, pause = failures + failed, _pause(failures) * failed
        with suppress(AgentMemoryError):
            db.defer(lambda tx: queue.release(tx, user_id, holder, count, pause))
        raise


def _pause(failures: int) -> float:
    return PAUSES[min(failures, len(PAUSES) - 1)]


class _Hold(NamedTuple):
    """One user's queue, while we hold it."""

    service: UserMemoryService
    user_id: str
    holder: str
    failures: int
    counts: dict[str, int]

    async def learn(self, retries: int) -> Outcome:
        service = self.service
        turns = await service.db.aread(self._first)
        decision = await self._decide(turns)
        while decision.failure and decision.failure.too_long and len(turns) > 1:
            turns = turns[: len(turns) // 2]
            decision = await self._decide(turns)
        if decision.failure and not decision.failure.too_long and self.failures < retries:
            return await self._put_off(decision.failure)
        turn_ids = [stored.turn.id for stored in turns]

        def write(tx: Transaction) -> list[Added] | None:
            still_held = queue.release(tx, self.user_id, self.holder, 0)
            if (added := decision.store(tx) if still_held else None) is not None:
                queue.remove(tx, self.user_id, turn_ids, extracted=not decision.by_rules)
            return added

        if (added := await service.db.awrite(write, self.user_id)) is None:
            return Outcome()
        await operations.add_vectors(service, self.user_id, added)
        self.counts.update(turns=len(turns), memories=len(added))
        return Outcome(turn_ids, decision.by_rules)

    def _first(self, tx: Transaction) -> list[Stored]:
        first = queue.first(tx, self.user_id, MOST_TURNS)
        sizes = accumulate(min(len(stored.turn.text), LONGEST_MESSAGE) for stored in first)
        return first[: sum(size <= MOST_CHARACTERS for size in sizes)]

    async def _decide(self, turns: Sequence[Stored]) -> Decision:
        extractor = self.service.extractor if self.failures <= len(PAUSES) else None
        batch = await batch_of(self.service, self.user_id, turns)
        decision = await decide(self.service, batch, extractor, self._renew)
        if decision.question:
            self.counts["calls"] = self.counts.get("calls", 0) + 1
        return decision

    async def _renew(self) -> None:
        await self.service.db.awrite(
            lambda tx: queue.renew(tx, self.user_id, self.holder), subject=self.user_id
        )

    async def _put_off(self, failure: Failure) -> Outcome:
        usual, asked = _pause(self.failures), failure.retry_after
        count, pause = self.failures + 1, max(usual, asked)
        await self.service.db.awrite(
            lambda tx: queue.release(tx, self.user_id, self.holder, count, pause),
            subject=self.user_id,
        )
        return Outcome(pause=max(usual * _HURRY, asked if asked <= _LONGEST_WAIT else 0))


async def learn_pending(
    service: UserMemoryService,
    scope: Scope,
    session_id: str | None = None,
    *,
    retries: int = len(PAUSES) - 1,
    report: Callable[[Outcome], None] | None = None,
) -> list[MemoryEntry]:
    """Return once the turns that wait now are learned, by whoever, with what they taught."""
    db, user_id = service.db, scope.user_id
    wanted = await db.aread(lambda tx: queue.waiting(tx, user_id, session_id))
    left = set(wanted)
    while left:
        outcome = await learn_next(service, user_id, retries=retries)
        if report:
            report(outcome)
        left.difference_update(outcome.learned)
        if not outcome.learned:
            await _sleep(outcome.pause or _LOOK_AGAIN)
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
