"""What is done with one message of the user's, as it comes."""

from dataclasses import replace
from datetime import timedelta

from agent_memory import Transaction, clock, offload
from agent_memory.telemetry import span

from ..forgetting import unlearned
from ..forgetting.requests import asks_to_forget, showable, without_fact
from ..forgetting.withholding import ASSISTANT
from ..language.lessons import Learned
from ..memories.add import Added
from ..results import MemoryEntry, Source, Turn
from ..service import UserMemoryService
from ..tables import profiles, queue, summary
from ..tables.scope import Scope
from . import material
from .answer import Answer
from .batch import learn_next
from .material import Material
from .pending import learn_pending
from .plan import Plan, Writer, finish, planned
from .question import Message

_LIVE = timedelta(minutes=10)
"""What was said longer ago than this is learned as of then, behind whatever was said since."""


async def prepare(service: UserMemoryService, message: str) -> Plan:
    """Before the write that records a user's turn. It waits for no chat model."""
    learned, forgets = await offload(lambda: _by_rules(message))
    [plan] = await planned(service, [learned.split()[0] if service.extractor else learned])
    return replace(plan, asks_to_forget=forgets)


def store(
    tx: Transaction, service: UserMemoryService, scope: Scope, plan: Plan, turn: Turn
) -> list[Added]:
    """Inside the write that has just recorded the turn, and only if it is new."""
    if plan.asks_to_forget:
        _follow_request(tx, scope, turn.text)
    if service.extractor:
        queue.add(tx, scope.user_id, [turn.id])
    profiles.count_interaction(tx, scope.user_id)
    if plan.learned == Learned() or unlearned.is_taken_back(tx, scope, turn.id):
        return []
    at = turn.at if turn.at < clock.now() - _LIVE else None
    return Writer(tx, service, scope, Source("rules", turn.session_id, turn.id), at).store(plan)


def _follow_request(tx: Transaction, scope: Scope, request: str) -> None:
    """The tool `forget` finds memories alone, but a waiting turn or the summary may say it too."""
    unlearned.follow_request(tx, scope, request)
    summary.drop(tx, scope.user_id)


async def before_prompt(service: UserMemoryService, scope: Scope, session_id: str) -> None:
    """Where runs wait for the extractor, learn what a run that never ended has left."""
    if service.extractor and not service.settings.extract_in_background:
        waiting = await service.db.aread(lambda tx: queue.waiting(tx, scope.user_id))
        if set(waiting.values()) - {session_id}:
            await learn_next(service, scope.user_id, retries=0)


async def after_reply(service: UserMemoryService, scope: Scope) -> list[MemoryEntry]:
    """Once a run or `add_conversation` has recorded all its turns. Returns what it learned."""
    if service.extractor and not service.settings.extract_in_background:
        return await learn_pending(service, scope, retries=0)
    service.workers.wake()
    return []


async def learn_from(
    service: UserMemoryService, scope: Scope, message: str, response: str, feedback: str | None
) -> list[MemoryEntry]:
    """Learn from a message that is not recorded, and so cannot wait in the queue."""
    with span("upsert_memory", "learn") as counts:
        added = await _learn(service, scope, message, response, feedback or "")
        counts.update(turns=1, memories=len(added))
        return await finish(service, scope.user_id, added)


async def _learn(
    service: UserMemoryService, scope: Scope, message: str, response: str, feedback: str
) -> list[Added]:
    learned, forgets = await offload(lambda: _by_rules(message, feedback))
    shown, answer = await _ask(
        service, scope, f"{message}\n{feedback}", "" if forgets else response
    )
    if answer:
        taught = answer.learned.get(1, Learned())
        own = Learned(taught.lessons, learned.retractions, ended=taught.ended)
        learned = replace(own, preferences=learned.preferences, name=learned.name)
    [plan] = await planned(service, [learned])

    def write(tx: Transaction) -> tuple[list[Added], list[MemoryEntry]]:
        if shown and (withdrawn := shown.withdrawn(tx)):
            return [], withdrawn
        profiles.count_interaction(tx, scope.user_id)
        if forgets:
            _follow_request(tx, scope, message)
        elif shown and answer and answer.summary and not shown.is_stale(tx):
            summary.learn(tx, scope.user_id, answer.summary)
        source = Source("extractor" if answer else "rules")
        return Writer(tx, service, scope, source).store(plan), []

    added, withdrawn = await service.db.awrite(write, scope.user_id)
    for entry in withdrawn:
        message, response = (without_fact(text, entry.content) for text in (message, response))
    return await _learn(service, scope, message, response, feedback) if withdrawn else added


async def _ask(
    service: UserMemoryService, scope: Scope, message: str, response: str
) -> tuple[Material | None, Answer | None]:
    def conversation() -> list[Message]:
        said, now = material.shown(message, whole=True), clock.now()
        reply = material.shown(showable(response), whole=False)
        both = [Message("user", said, now, 1), Message(ASSISTANT, reply, now)]
        return [each for each in both if said and each.text]

    if not service.extractor or not (said := await offload(conversation)):
        return None, None
    shown = await material.gather(service, scope.for_a_model(), [said], {})
    return shown, await service.extractor.ask(shown.question)


def _by_rules(message: str, feedback: str = "") -> tuple[Learned, bool]:
    """What the rules learn, and whether the message asks that something be forgotten."""
    from .rules import by_rules  # Importing the rules compiles their patterns.

    return by_rules(message, feedback), asks_to_forget(message)
