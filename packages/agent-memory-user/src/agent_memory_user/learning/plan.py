"""Storing what a message taught, checked against what is known."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from agent_memory import InvalidInput, Text, Transaction, clock, get_logger
from agent_memory.limits import checked, parsed

from .. import preferences, recall
from ..inputs import Name, NewMemory
from ..language.lessons import Learned, Lesson, Retraction
from ..limits import MAX_TAGS
from ..memories import add, operations
from ..memories.add import Added
from ..results import MemoryEntry, Source
from ..service import UserMemoryService
from ..tables import memories, profiles
from ..tables.scope import Scope
from . import corrections

T = TypeVar("T")

log = get_logger("agent_memory.user_memory")


@dataclass(frozen=True)
class Plan:
    """What a message teaches, with the texts of its lessons ready for the index."""

    learned: Learned
    texts: Mapping[str, Text]
    asks_to_forget: bool = False


async def planned(service: UserMemoryService, each: Sequence[Learned]) -> list[Plan]:
    lessons = [lesson for learned in each for lesson in learned.lessons]
    lessons += [x for learned in each for switch in learned.switches for _, x in switch.options]
    wanted = list(dict.fromkeys(recall.memory_text(x.content, list(x.tags)) for x in lessons))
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
        learned = self._settled(plan.learned)
        ended = [self._retracted(each) for each in learned.retractions]
        for entry in filter(None, [*ended, *map(self._own, learned.ended)]):
            self._end(entry)
        added = [_unless_invalid(partial(self._add, x, plan.texts)) for x in learned.lessons]
        # The profile is general, so it may hold nothing of one agent's.
        if self.scope.agent is None:
            self._describe(learned)
        return [each for each in added if each]

    def _settled(self, given: Learned) -> Learned:
        """With the switches and corrections decided, which only what is known can do."""
        if not (given.switches or given.corrections):
            return given
        learned = deepcopy(given)  # A write may run again.
        for switch in given.switches:
            if option := next((x for x in switch.options if self._retracted(x[0])), None):
                learned.take(switch, *option)
        for correction in given.corrections:
            learned.update(corrections.applied(self.tx, self.scope, self.source, correction))
        return learned

    def _retracted(self, retraction: Retraction) -> MemoryEntry | None:
        entry = add.latest(self.tx, self.scope, retraction.key)
        if entry and entry.superseded_at is None and retraction.covers(entry.content):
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
            add.end(self.tx, self.scope.user_id, entry, self.at or clock.now())

    def _add(self, lesson: Lesson, texts: Mapping[str, Text]) -> Added | None:
        tx, user_id = self.tx, self.scope.user_id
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
        return added if text else added._replace(lacks_vector=True)

    def _is_stored_already(self, lesson: Lesson) -> bool:
        """While a turn waited, the rules or the tool `remember` may have learned this from it."""
        entry = add.latest(self.tx, self.scope, lesson.key) if lesson.key and self.at else None
        if entry is None or entry.source is None or not self._is_newer(entry):
            return False
        return entry.source.turn_id == self.source.turn_id

    def _new(self, lesson: Lesson, old: MemoryEntry | None) -> NewMemory:
        names = ("content", "category", "importance", "key", "tags", "expires_at")
        fields = {name: getattr(lesson, name) for name in names}
        fields |= {"agent": self.scope.agent, "source": self.source, "created_at": self.at}
        if old and self._is_newer(old):
            fields["superseded_at"] = old.created_at
        elif old:  # What the application had noted on it stays.
            tags = list(dict.fromkeys([*old.tags, *lesson.tags]))[:MAX_TAGS]
            fields |= {"tags": tags, "metadata": old.metadata, "importance": old.importance}
        return parsed(NewMemory, fields)

    def _describe(self, learned: Learned) -> None:
        tx, user_id = self.tx, self.scope.user_id

        def prefer(key: str, value: Any) -> None:
            profiles.change_preferences(tx, user_id, preferences.changes({key: value}))

        for key, value in learned.preferences.items():
            _unless_invalid(partial(prefer, key, value))
        if learned.name and (name := _unless_invalid(lambda: checked(Name, learned.name, "name"))):
            profiles.save(tx, user_id, name=name)


async def finish(service: UserMemoryService, user_id: str, added: list[Added]) -> list[MemoryEntry]:
    """After the commit: the memories that were stored or repeated, each once."""
    await operations.add_vectors(service, user_id, added)
    return service.accesses.seen(user_id, list({a.entry.id: a.entry for a in added}.values()))


def _unless_invalid(step: Callable[[], T]) -> T | None:
    """A bad lesson is nobody's mistake to mend, and must not cost the run or the good ones."""
    try:
        return step()
    except InvalidInput as error:
        log.warning("lesson_dropped", error=type(error).__name__)
        return None
