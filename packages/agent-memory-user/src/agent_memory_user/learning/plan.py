"""Storing what a message taught, checked against what is known."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TypeVar

from agent_memory import InvalidInput, Text, Transaction, clock, get_logger
from agent_memory.limits import checked, parsed

from .. import preferences
from ..inputs import Name, NewMemory
from ..language.lessons import Learned, Lesson, Retraction
from ..limits import MAX_TAGS
from ..memories import add, operations
from ..memories.add import Added
from ..results import MemoryEntry, Source
from ..service import UserMemoryService
from ..tables import memories, profiles
from ..tables.documents import memory_text
from ..tables.scope import Scope
from . import earlier

T = TypeVar("T")

log = get_logger("agent_memory.user_memory")


@dataclass(frozen=True)
class Plan:
    """What a message teaches, with the texts of its lessons ready for the index."""

    learned: Learned
    texts: Mapping[str, Text]


async def planned(service: UserMemoryService, each: Sequence[Learned]) -> list[Plan]:
    lessons = [lesson for learned in each for lesson in learned.lessons]
    wanted = list(dict.fromkeys(memory_text(x.content, list(x.tags)) for x in lessons))
    prepared = await service.memory_index.aprepare_many(wanted) if wanted else []
    return [Plan(learned, dict(zip(wanted, prepared, strict=True))) for learned in each]


@dataclass(frozen=True)
class Writer:
    """Stores plans in one scope, as said in one place and at one time."""

    tx: Transaction
    service: UserMemoryService
    scope: Scope
    source: Source
    at: datetime | None = None
    """`None` for now. What was said earlier gives way to whatever was said since."""

    def store(self, plan: Plan) -> list[Added]:
        learned, languages = plan.learned, self.service.languages
        is_ruled = self.source.by == "rules" and learned != Learned()
        if is_ruled and earlier.is_in_a_game(self.tx, languages, self.scope, self.source):
            return []
        ended = [*map(self._retracted, learned.retractions), *map(self._own, learned.ended)]
        for entry in filter(None, ended):
            self._end(entry)
        self._set(learned.preferences)
        added = [_unless_invalid(partial(self._add, x, plan.texts)) for x in learned.lessons]
        for correction in learned.corrections:
            if fixed := earlier.fixed(self.tx, languages, self.scope, self.source, correction):
                added = [each for each in added if each and each.entry.id != fixed.replaces]
                added.append(_unless_invalid(partial(self._add, fixed, {})))
        return [each for each in added if each]

    def _retracted(self, retraction: Retraction) -> MemoryEntry | None:
        entry = add.latest(self.tx, self.scope, retraction.key)
        if entry and entry.superseded_at is None and retraction.covers(entry.key, entry.content):
            return entry
        return None

    def _own(self, memory_id: str) -> MemoryEntry | None:
        """An agent reads general memory, but does not change it."""
        entry = memories.get(self.tx, self.scope, memory_id)
        return entry if entry and entry.agent == self.scope.agent else None

    def _is_newer(self, entry: MemoryEntry) -> bool:
        return self.at is not None and entry.created_at > self.at

    def _end(self, entry: MemoryEntry) -> None:
        if not self._is_newer(entry):
            memories.end(
                self.tx, self.scope.user_id, entry, self.at or clock.now(), self.source.turn_id
            )

    def _add(self, lesson: Lesson, texts: Mapping[str, Text]) -> Added | None:
        tx, user_id = self.tx, self.scope.user_id
        if lesson.only_after and not self._retracted(
            Retraction(lesson.key or "", lesson.only_after)
        ):
            return None
        old = memories.get(tx, self.scope, lesson.replaces) if lesson.replaces else None
        if old and add.digest(old.content) == add.digest(lesson.content):
            if old.agent != self.scope.agent or old.superseded_at:
                return None
            old = None
        elif old and old.agent != self.scope.agent:
            old = None
        if self._is_stored_already(lesson):
            return None
        new = self._new(lesson, old)
        text = texts.get(add.searchable(new))
        if old:  # It ends first, so that a user at their limit loses no other memory to this one.
            self._end(old)
        words = text or self.service.memory_index.prepare(add.searchable(new))
        added = operations.store(tx, self.service, user_id, new, words)
        if old and self._is_newer(old):
            add.link(tx, user_id, added.entry.id, old.id)
        elif old:
            add.link(tx, user_id, old.id, added.entry.id)
        if added.entry.superseded_at is None:
            self._set(lesson.sets)
        return added if text else added._replace(lacks_vector=True)

    def _is_stored_already(self, lesson: Lesson) -> bool:
        """While a turn waited, the rules or the tool `remember` may have learned this from it."""
        entry = add.latest(self.tx, self.scope, lesson.key) if lesson.key and self.at else None
        if entry is None or entry.source is None or not self._is_newer(entry):
            return False
        return entry.source.turn_id == self.source.turn_id

    def _new(self, lesson: Lesson, old: MemoryEntry | None) -> NewMemory:
        names = ("content", "category", "importance", "key", "tags", "expires_at", "stands")
        fields = {name: getattr(lesson, name) for name in names}
        fields |= {"agent": self.scope.agent, "source": self.source, "created_at": self.at}
        fields["sets"] = lesson.sets if self.scope.agent is None else {}
        if old and self._is_newer(old):
            fields["superseded_at"] = old.created_at
        elif old:  # What the application had noted on it stays.
            tags = list(dict.fromkeys([*old.tags, *lesson.tags]))[:MAX_TAGS]
            fields |= {"tags": tags, "metadata": old.metadata, "importance": old.importance}
        return parsed(NewMemory, fields)

    def _set(self, settings: Mapping[str, object]) -> None:
        tx, user_id = self.tx, self.scope.user_id

        def save(setting: str, value: object) -> None:
            if setting == "name":
                profiles.save(tx, user_id, name=checked(Name, value, "name"))
            else:
                profiles.change_preferences(tx, user_id, preferences.changes({setting: value}))

        # The profile is general, so it may hold nothing of one agent's.
        for setting, value in settings.items() if self.scope.agent is None else ():
            _unless_invalid(partial(save, setting, value))


async def finish(service: UserMemoryService, user_id: str, added: list[Added]) -> list[MemoryEntry]:
    """After the commit: the memories that were stored or repeated, each once."""
    await operations.add_vectors(service, user_id, added)
    return service.accesses.seen(user_id, list({a.entry.id: a.entry for a in added}.values()))


def _unless_invalid(step: Callable[[], T]) -> T | None:
    """A bad lesson is not the caller's mistake, and must not cost the run or the good ones."""
    try:
        return step()
    except InvalidInput as error:
        log.warning("lesson_dropped", error=type(error).__name__)
        return None
