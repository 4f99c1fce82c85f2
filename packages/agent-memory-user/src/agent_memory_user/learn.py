"""Storing what one turn of a conversation taught."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from agent_memory import InvalidInput, Text, Transaction, clock, get_logger
from agent_memory.limits import checked, parsed

from .inputs import Name, NewMemory, Selection
from .learning import Learned, Lesson, learn
from .limits import MAX_QUERY
from .memories import add
from .memories import table as memories
from .memories.add import Added
from .profiles import preferences
from .profiles import table as profiles
from .records import MemoryEntry
from .service import UserMemoryService

T = TypeVar("T")

log = get_logger("agent_memory_user")

_RELATED = 20


async def learn_from(
    service: UserMemoryService, user_id: str, message: str, response: str, feedback: str | None
) -> list[MemoryEntry]:
    learned = await learn(
        message,
        response,
        feedback,
        extractor=service.extractor,
        related=partial(_related, service, user_id),
    )
    valid = [
        (new, lesson.replaces)
        for lesson in learned.lessons
        if (new := _unless_invalid(partial(_new_memory, lesson)))
    ]
    texts = await service.memory_index.aprepare_many([add.searchable(new) for new, _ in valid])

    def store(tx: Transaction) -> list[Added]:
        _retract(tx, user_id, learned)
        added = [
            _add(tx, service, user_id, new, text, replaces)
            for (new, replaces), text in zip(valid, texts, strict=True)
        ]
        _describe(tx, user_id, learned)
        profiles.count_interaction(tx, user_id)
        return [each for each in added if each]

    added = await service.db.awrite(store, user_id)
    await service.add_vectors(user_id, added)
    return service.accesses.seen(user_id, list({a.entry.id: a.entry for a in added}.values()))


async def _related(service: UserMemoryService, user_id: str, text: str) -> list[MemoryEntry]:
    """The memories that an extractor should see: those that match, then the most important."""
    index, wanted = service.memory_index, Selection(limit=_RELATED)
    query = await index.aprepare(text[:MAX_QUERY], query=True)

    def read(tx: Transaction) -> list[MemoryEntry]:
        matches = memories.matching(tx, index, user_id, query, service.zone(tx, user_id), wanted)
        return matches + memories.listed(tx, user_id, wanted, memories.BY_IMPORTANCE)

    return list({entry.id: entry for entry in await service.db.aread(read)}.values())[:_RELATED]


def _new_memory(lesson: Lesson) -> NewMemory:
    fields = ("content", "category", "importance", "key", "tags")
    return parsed(NewMemory, {name: getattr(lesson, name) for name in fields})


def _retract(tx: Transaction, user_id: str, learned: Learned) -> None:
    for retraction in learned.retractions:
        entry = add.latest(tx, user_id, retraction.key)
        if entry and retraction.covers(entry.content):
            add.end(tx, user_id, entry, clock.now())


def _add(
    tx: Transaction,
    service: UserMemoryService,
    user_id: str,
    new: NewMemory,
    text: Text,
    replaces: str | None,
) -> Added | None:
    old = memories.get(tx, user_id, replaces) if replaces else None
    # It ends first, so that a user at their limit loses no other memory to its successor.
    if old and add.digest(old.content) != add.digest(new.content):
        add.end(tx, user_id, old, clock.now())
    return _unless_invalid(lambda: service.remember(tx, user_id, new, text))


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
