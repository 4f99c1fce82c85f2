"""What is done with one message of the user's, as it comes."""

from datetime import datetime

from agent_memory import Transaction, clock, offload
from agent_memory.telemetry import span

from ..forgetting import follow, same_subject, showable
from ..language.lessons import Learned
from ..language.text import sentences
from ..memories.add import Added
from ..results import MemoryEntry, Source, Turn
from ..service import UserMemoryService
from ..tables import profiles, queue
from ..tables.scope import Scope
from ..tables.turns import ASSISTANT, USER
from .batch import Batch, decide
from .extractor.question import Said
from .pending import learn_next, learn_pending
from .plan import Plan, Writer, finish, planned
from .reading import read, readable, split


async def prepare(service: UserMemoryService, message: str, feedback: str = "") -> Plan:
    """Before the write that records a user's turn. It waits for no chat model."""
    languages = service.languages
    learned = await offload(lambda: read(languages, message, feedback))
    [plan] = await planned(service, [split(learned)[0] if service.extractor else learned])
    return plan


def store(
    tx: Transaction, service: UserMemoryService, scope: Scope, plan: Plan, turn: Turn
) -> list[Added]:
    """Inside the write that has just recorded the turn, and only if it is new."""
    if service.extractor:
        queue.add(tx, scope.user_id, [turn.id])
    profiles.count_interaction(tx, scope.user_id)
    if plan.learned == Learned():
        return []
    # An older turn is learned as of then, behind whatever was said since.
    at = turn.at if turn.at < clock.now() - queue.LIVE else None
    return Writer(tx, service, scope, Source("rules", turn.session_id, turn.id), at).store(plan)


async def before_prompt(service: UserMemoryService, scope: Scope, session_id: str) -> None:
    """Where runs wait for the extractor, learn what a run that never ended has left."""
    if service.extractor and not service.settings.extract_in_background:
        waiting = await service.db.aread(lambda tx: queue.waiting(tx, scope.user_id, session_id))
        if set(waiting.values()) - {session_id}:
            await learn_next(service, scope.user_id, retries=0)


async def after_reply(
    service: UserMemoryService, scope: Scope, session_id: str
) -> list[MemoryEntry]:
    """Once a run or `add_conversation` has recorded all its turns. Returns what it learned.

    It does not wait for the turns of an import.
    """
    if service.extractor and not service.settings.extract_in_background:
        return await learn_pending(service, scope, session_id, retries=0)
    service.workers.wake()
    return []


async def learn_from(
    service: UserMemoryService, scope: Scope, message: str, response: str, feedback: str | None
) -> list[MemoryEntry]:
    """Learn from a message that is not recorded, and so cannot wait in the queue."""
    with span("upsert_memory", "learn") as counts:
        await follow(service, scope.user_id, message)
        said_at, plan = clock.now(), await prepare(service, message, feedback or "")

        def write(tx: Transaction) -> list[Added]:
            profiles.count_interaction(tx, scope.user_id)
            return Writer(tx, service, scope, Source("rules")).store(plan)

        added = await service.db.awrite(write, scope.user_id)
        if service.extractor:
            said = f"{message}\n{feedback or ''}"
            added += await _extract(service, scope, said, response, said_at)
        counts.update(turns=1, memories=len(added))
        return await finish(service, scope.user_id, added)


async def _extract(
    service: UserMemoryService, scope: Scope, message: str, response: str, at: datetime
) -> list[Added]:
    """If a memory is forgotten during the call, ask again without the sentences about it."""
    languages, withdrawn = service.languages, list[MemoryEntry]()

    def is_left(sentence: str) -> bool:
        return not any(same_subject(entry.content, sentence, languages) for entry in withdrawn)

    def exchange() -> Batch:
        said = readable(languages, message)
        # A reply may repeat, in any words, what was kept back of the message.
        reply = showable(response, languages) if showable(message, languages) == message else ""
        said, reply = ("".join(filter(is_left, sentences(text))) for text in (said, reply))
        both = [Said(USER, said, at, 1), Said(ASSISTANT, reply, at)]
        return Batch(scope, [[each for each in both if each.text]] if said else [], {})

    while True:
        decision = await decide(service, await offload(exchange), service.extractor)
        if (added := await service.db.awrite(decision.store, scope.user_id)) is not None:
            return added
        withdrawn += await service.db.aread(decision.withdrawn)
