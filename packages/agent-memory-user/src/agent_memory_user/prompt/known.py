"""What is stored of a user, apart from their conversations, as lines that a block may take."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from agent_memory import Text, Transaction, clock

from ..recall import search_memories
from ..results import Profile
from ..service import UserMemoryService
from ..tables import additions, memories, profiles
from ..tables.additions import Line, fingerprint
from ..tables.memories import Fact
from ..tables.scope import Scope
from .occasion import Reader
from .wording import Wording

if TYPE_CHECKING:
    from ..recall.query import Query

_FIRST_FACTS = 20
_MOST_STANDING = 100


class Known:
    """Each kind is read when it is first needed."""

    def __init__(
        self,
        tx: Transaction,
        service: UserMemoryService,
        reader: Reader,
        message: Text,
        before: Text | None = None,
    ) -> None:
        self.tx, self.service, self.reader = tx, service, reader
        self._message, self._before = message, before
        self.own = reader.scope
        self.shared = [Scope(each, self.own.agent) for each in reader.shared]
        self._chosen = service.chosen(tx, self.own.user_id)
        self._profile = profiles.load(tx, self.own.user_id) or Profile("", clock.now())
        self.offered: dict[str | None, Fact] = {}
        """The user's own memories that were made lines, by their records."""

    @cached_property
    def query(self) -> "Query":
        from ..recall.query import Query  # It loads NumPy, which a writer does not need.

        return Query(self._message, self.service.languages, self.say.zone, self._before)

    @cached_property
    def say(self) -> Wording:
        # Stored text decides before the message does, so that headings stay put.
        own = [fact.content for fact in self._first] or [self._message.text]
        return Wording(self.service.languages, self._chosen, [*own, self._profile.summary])

    @cached_property
    def _first(self) -> list[Fact]:
        return memories.foremost(self.tx, self.own, _FIRST_FACTS * self.reader.memories)

    def foremost(self, scope: Scope) -> Iterator[Fact]:
        """Those that stand, and then the most important, for as long as they are taken."""
        wanted, offset = _FIRST_FACTS, 0
        found = self._first if scope is self.own else memories.foremost(self.tx, scope, wanted)
        while found:
            yield from found
            if len(found) < wanted // 2:
                return
            offset, wanted = offset + wanted, 4 * wanted
            found = memories.foremost(self.tx, scope, wanted, offset)

    def standing(self, scope: Scope) -> list[Fact]:
        if scope is self.own and not (self._first and self._first[-1].vital):
            return [fact for fact in self._first if fact.vital]
        return memories.foremost(self.tx, scope, _MOST_STANDING, vital=True)

    def matches(self, scope: Scope, limit: int, strictness: float) -> list[Fact]:
        if not (self._message.terms if strictness else self._message):
            return []
        if scope is self.own and not self._first:
            return []
        index = self.service.memory_index
        return search_memories.matching_facts(self.tx, index, scope, self.query, limit, strictness)

    def lines(self, facts: Iterable[Fact], scope: Scope) -> Iterator[Line]:
        owner = None if scope is self.own else scope.user_id
        for fact in facts:
            record = additions.of_memory(fact.id)
            if owner is None:
                self.offered[record] = fact
            yield Line(self.say.memory(fact), record, state_of(fact), owner, fact.score)

    def profile(self) -> list[Line]:
        named = self.say.profile(self._profile).items()
        return [Line(text, additions.of_profile(key), _value_of(text)) for key, text in named]

    def preferences(self) -> list[Line]:
        named = self.say.entries(self._chosen if self.reader.preferences else {}).items()
        return [Line(text, additions.of_preference(key), _value_of(text)) for key, text in named]

    def summary(self) -> list[Line]:
        texts = self.say.summary(self._profile)
        return [Line(text, additions.SUMMARY, fingerprint(text)) for text in texts]


def state_of(fact: Fact) -> str:
    return fingerprint(f"{fact.expires_at} {fact.content}")


def _value_of(entry: str) -> str:
    """Its label may change with the language of the headings."""
    return fingerprint(entry.partition(": ")[2])
