"""Storing what one turn of a conversation taught."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Literal, TypeVar

from agent_memory import InvalidInput, Text, Transaction, clock, get_logger
from agent_memory.limits import checked, parsed

from .inputs import Name, NewMemory, Selection
from .learning import Learned, Lesson, learn
from .limits import MAX_QUERY
from .memories import add, search
from .memories import table as memories
from .memories.add import Added
from .profiles import preferences
from .profiles import table as profiles
from .records import MemoryEntry, Source, Turn
from .scope import Scope
from .service import UserMemoryService

T = TypeVar("T")

log = get_logger("agent_memory.user_memory")

_RELATED = 20
_LIVE = timedelta(minutes=10)
"""What was said longer ago than this is learned as of then, behind whatever was said since."""


@dataclass(frozen=True)
class Plan:
    """What a message teaches, ready to be stored."""

    learned: Learned
    memories: list[tuple[NewMemory, Text, str | None]]
    """Each with its searchable text, and the id of the memory that it replaces."""
    by: Literal["rules", "extractor"] = "rules"


async def prepare(service: UserMemoryService, message: str) -> Plan:
    """Before the write that records a user's turn. It must not wait for a model."""
    return await _planned(service, await learn(message, related=partial(_related, service, None)))


def store(
    tx: Transaction, service: UserMemoryService, scope: Scope, plan: Plan, turn: Turn | None
) -> list[Added]:
    """Inside the write that has just recorded `turn`, and only if that turn is new."""
    at = turn.at if turn and turn.at < clock.now() - _LIVE else None
    source = Source(plan.by, turn.session_id, turn.id) if turn else Source(plan.by)
    placed = {"agent": scope.agent, "source": source, "created_at": at}
    _retract(tx, scope, plan.learned, at or clock.now())
    added = [
        _add(tx, service, scope, new.model_copy(update=placed), text, replaces)
        for new, text, replaces in plan.memories
    ]
    if scope.agent is None:  # The profile is general, so it may hold nothing of one agent's.
        _describe(tx, scope.user_id, plan.learned)
    profiles.count_interaction(tx, scope.user_id)
    return [each for each in added if each]


async def after_reply(service: UserMemoryService, scope: Scope) -> list[MemoryEntry]:
    """Once a run or `add_conversation` has recorded all its turns. Returns what it learned."""
    return []


async def learn_pending(service: UserMemoryService, scope: Scope) -> list[MemoryEntry]:
    return []


async def learn_from(
    service: UserMemoryService, scope: Scope, message: str, response: str, feedback: str | None
) -> list[MemoryEntry]:
    related = partial(_related, service, scope.for_a_model())
    learned = await learn(message, response, feedback, extractor=service.extractor, related=related)
    plan = await _planned(service, learned)
    added = await service.db.awrite(lambda tx: store(tx, service, scope, plan, None), scope.user_id)
    return await finish(service, scope.user_id, added)


async def finish(service: UserMemoryService, user_id: str, added: list[Added]) -> list[MemoryEntry]:
    """After the commit: the memories that were stored or repeated, each once."""
    await service.add_vectors(user_id, added)
    return service.accesses.seen(user_id, list({a.entry.id: a.entry for a in added}.values()))


async def _planned(service: UserMemoryService, learned: Learned) -> Plan:
    valid = [
        (new, lesson.replaces)
        for lesson in learned.lessons
        if (new := _unless_invalid(partial(_new_memory, lesson)))
    ]
    texts = await service.memory_index.aprepare_many([add.searchable(new) for new, _ in valid])
    return Plan(learned, [(new, text, old) for (new, old), text in zip(valid, texts, strict=True)])


async def _related(service: UserMemoryService, scope: Any, text: str) -> list[MemoryEntry]:
    """The memories that an extractor should see: those that match, then the most important."""
    index, wanted = service.memory_index, Selection(limit=_RELATED)
    query = await index.aprepare(text[:MAX_QUERY], query=True)

    def read(tx: Transaction) -> list[MemoryEntry]:
        matches = search.matching(tx, index, scope, query, service.zone(tx, scope.user_id), wanted)
        return matches + memories.listed(tx, scope, wanted, memories.BY_IMPORTANCE)

    return list({entry.id: entry for entry in await service.db.aread(read)}.values())[:_RELATED]


def _new_memory(lesson: Lesson) -> NewMemory:
    fields = ("content", "category", "importance", "key", "tags")
    return parsed(NewMemory, {name: getattr(lesson, name) for name in fields})


def _retract(tx: Transaction, scope: Scope, learned: Learned, at: datetime) -> None:
    for retraction in learned.retractions:
        entry = add.latest(tx, scope, retraction.key)
        if entry and entry.created_at <= at and retraction.covers(entry.content):
            add.end(tx, scope.user_id, entry, at)


def _add(
    tx: Transaction,
    service: UserMemoryService,
    scope: Scope,
    new: NewMemory,
    text: Text,
    replaces: str | None,
) -> Added | None:
    old = memories.get(tx, scope, replaces) if replaces else None
    if old and (old.agent != scope.agent or add.digest(old.content) == add.digest(new.content)):
        old = None
    # It ends first, so that a user at their limit loses no other memory to its successor.
    if old:
        add.end(tx, scope.user_id, old, clock.now())
    added = _unless_invalid(lambda: service.remember(tx, scope.user_id, new, text))
    if old and added:
        add.link(tx, scope.user_id, old.id, added.entry.id)
    return added


def _describe(tx: Transaction, user_id: str, learned: Learned) -> None:
    def prefer(key: str, value: Any) -> None:
        profiles.change_preferences(tx, user_id, preferences.changes({key: value}))

    for key, value in learned.preferences.items():
        _unless_invalid(partial(prefer, key, value))
    if learned.name and (name := _unless_invalid(lambda: checked(Name, learned.name, "name"))):
        profiles.save(tx, user_id, name=name)


def _unless_invalid(step: Callable[[], T]) -> T | None:
    """A bad lesson is nobody's mistake to mend, and must not cost the run or the good ones."""
    try:
        return step()
    except InvalidInput as error:
        log.warning("lesson_dropped", error=type(error).__name__)
        return None
