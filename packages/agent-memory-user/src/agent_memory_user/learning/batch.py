"""Learning one batch from a user's queue, in one call to the model and one write."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from typing import Literal, NamedTuple

from agent_memory import AgentMemoryError, Transaction, UserErased, offload
from agent_memory.telemetry import span

from .. import ids
from ..language.lessons import Learned
from ..language.text import LONGEST_MESSAGE
from ..memories import operations
from ..memories.add import Added
from ..results import Source
from ..service import UserMemoryService
from ..tables import queue, summary
from ..tables import turns as sessions
from ..tables.scope import Scope
from ..tables.turns import Stored
from . import material
from .answer import Answer
from .material import Material
from .plan import Writer, planned

PAUSES = (2.0, 8.0, 30.0, 120.0)
"""Seconds before each new try. When they are used up, the rules decide."""

MOST_TURNS = 20
MOST_CHARACTERS = 32_000


class Outcome(NamedTuple):
    """With none of these set, nothing was learned, and it is worth asking again."""

    learned: Sequence[str] = ()
    """The ids of the turns that left the queue."""
    by_rules: bool = False
    pause: float = 0
    """How long to leave a model that has failed."""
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
            return await _Batch(service, user_id, holder, failures, counts).learn(retries)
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


class _Batch(NamedTuple):
    service: UserMemoryService
    user_id: str
    holder: str
    failures: int
    counts: dict[str, int]

    async def learn(self, retries: int) -> Outcome:
        service = self.service
        scope, batch, turns = await service.db.aread(self._read)
        numbers = {stored.turn.id: number for number, stored in enumerate(batch, 1)}
        said = await offload(lambda: material.conversations(turns, numbers))
        shown, answer = None, None if said else Answer({}, "")
        if said and service.extractor and self.failures <= len(PAUSES):
            shown = await material.gather(service, scope, said, turns)
            answer = await service.extractor.ask(shown.question, self._renew)
            self.counts["calls"] = 1
            if answer is None and self.failures < retries:
                return await self._put_off()
        plans = await planned(service, await offload(lambda: _decided(batch, answer)))
        by: Literal["rules", "extractor"] = "extractor" if answer else "rules"

        def write(tx: Transaction) -> list[Added] | None:
            if not queue.release(tx, self.user_id, self.holder, 0):
                return None
            if self._is_stale(tx, batch, shown):
                return None
            added = []
            for (turn, _, _), plan in zip(batch, plans, strict=True):
                source = Source(by, turn.session_id, turn.id)
                added += Writer(tx, service, scope, source, turn.at).store(plan)
            if answer and answer.summary:
                summary.learn(tx, self.user_id, answer.summary)
            queue.remove(tx, self.user_id, numbers, extracted=answer is not None)
            return added

        if (added := await service.db.awrite(write, self.user_id)) is None:
            return Outcome()
        await operations.add_vectors(service, self.user_id, added)
        self.counts.update(turns=len(batch), memories=len(added))
        return Outcome(list(numbers), by_rules=answer is None)

    def _read(self, tx: Transaction) -> tuple[Scope, list[Stored], dict[str, Stored]]:
        first = queue.first(tx, self.user_id, MOST_TURNS)
        sizes = accumulate(min(len(stored.turn.text), LONGEST_MESSAGE) for stored in first)
        batch = first[: sum(size <= MOST_CHARACTERS for size in sizes)]
        scope = Scope(self.user_id, batch[0].turn.agent if batch else None)
        return scope, batch, material.around(tx, self.service, scope, batch)

    def _is_stale(self, tx: Transaction, batch: list[Stored], shown: Material | None) -> bool:
        if shown:
            return shown.is_stale(tx)
        read = {stored.turn.id: stored for stored in batch}
        return sessions.by_id(tx, Scope(self.user_id, as_owner=True), read) != read

    async def _renew(self) -> None:
        await self.service.db.awrite(
            lambda tx: queue.renew(tx, self.user_id, self.holder), subject=self.user_id
        )

    async def _put_off(self) -> Outcome:
        pause = _pause(self.failures)
        await self.service.db.awrite(
            lambda tx: queue.release(tx, self.user_id, self.holder, self.failures + 1, pause),
            subject=self.user_id,
        )
        return Outcome(pause=pause)


def _decided(batch: Sequence[Stored], answer: Answer | None) -> list[Learned]:
    """What each turn teaches. What could not wait was stored when the turn was recorded."""
    from .rules import by_rules  # Importing the rules compiles their patterns.

    ruled = [by_rules(stored.for_a_model()).split()[1] for stored in batch]
    if answer is None:
        return ruled
    return [
        replace(answer.learned.get(number, Learned()), retractions=learned.retractions)
        for number, learned in enumerate(ruled, 1)
    ]
