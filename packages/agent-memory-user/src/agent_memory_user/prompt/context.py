"""What is known of a user that bears on a message, as lines of a prompt."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING

from agent_memory import Text, Transaction, clock

from .. import preferences, recall
from ..recall import search_memories
from ..recall.search_turns import for_a_model
from ..results import Profile, Turn
from ..service import UserMemoryService
from ..tables import additions, memories, profiles, turns
from ..tables.additions import Line, fingerprint
from ..tables.memories import Fact
from ..tables.scope import Scope
from . import excerpts
from .labels import Wording
from .page import LONG_LINE, PAST, Page

if TYPE_CHECKING:
    from agent_memory.search import Corpus

Offer = tuple[str, Callable[[], Iterable[tuple[int, Line]]], float]
"""A section, the lines for it with their places, and the share of the room that they take first."""

_SHORTEST_MEMORY = 6
_FIRST_FACTS = 20
_LEAST_FOR_FACTS = 100
"""Tokens that the facts keep beside excerpts, where a fifth of the budget is less."""


@dataclass(frozen=True)
class Reader:
    """Who a prompt is for, and what it may hold."""

    scope: Scope
    shared: Sequence[str] = ()
    history: bool = True
    memories: bool = True
    preferences: bool = True


@dataclass(frozen=True)
class Held:
    """What the request holds already, and is therefore no news."""

    turn_ids: Collection[str] = frozenset()
    texts: Collection[str] = frozenset()


class Draft:
    """The candidates for one prompt. Each kind is read when it is first needed."""

    def __init__(
        self,
        tx: Transaction,
        service: UserMemoryService,
        reader: Reader,
        query: Text,
        budget: int,
        held: Held | None = None,
    ) -> None:
        self.tx, self.service, self.reader, self.query = tx, service, reader, query
        self.budget, self.held = budget, held or Held()
        user_id = reader.scope.user_id
        self.chosen = service.chosen(tx, user_id)
        self.profile = profiles.load(tx, user_id) or Profile(user_id, clock.now())
        self.shared = [Scope(owner, reader.scope.agent) for owner in reader.shared]

    @cached_property
    def foremost(self) -> list[Fact]:
        """The first few, which are all that fit beside excerpts."""
        wanted = _FIRST_FACTS * self.reader.memories
        return memories.foremost(self.tx, self.reader.scope, wanted)

    @cached_property
    def _further(self) -> list[Fact]:
        return self.foremost_of(self.reader.scope, len(self.foremost)) if self.foremost else []

    def _all_foremost(self) -> Iterator[Fact]:
        yield from self.foremost
        yield from self._further

    def foremost_of(self, scope: Scope, offset: int = 0) -> list[Fact]:
        return memories.foremost(self.tx, scope, self.budget // _SHORTEST_MEMORY, offset)

    @cached_property
    def say(self) -> Wording:
        return Wording(self.chosen, self.profile, self.foremost, self.query.text)

    def matches(self, scope: Scope) -> list[Fact]:
        # Far down the ranking a match shares one common word, and is not worth its place.
        limit = max(10, self.budget // 40)
        index, zone = self.service.memory_index, preferences.zone(self.chosen)
        return search_memories.matching_facts(self.tx, index, scope, self.query, zone, limit)

    def memory_line(self, fact: Fact, scope: Scope) -> Line:
        owner = None if scope.user_id == self.profile.user_id else scope.user_id
        record = additions.of_memory(fact.id)
        return Line(self.say.memory(fact), record, state_of(fact), owner, fact.score)

    def profile_lines(self) -> list[Line]:
        named = self.say.profile(self.profile).items()
        return [Line(text, additions.of_profile(name), fingerprint(text)) for name, text in named]

    def preference_lines(self) -> list[Line]:
        named = self.say.items(self.chosen if self.reader.preferences else {}).items()
        return [Line(text, additions.of_preference(key), fingerprint(text)) for key, text in named]

    def summary_lines(self) -> list[Line]:
        texts = self.say.summary(self.profile)
        return [Line(text, additions.SUMMARY, fingerprint(text)) for text in texts]

    def everything_known(self) -> list[Offer]:
        own, others = self.reader.scope, self._all_foremost
        matches = self.matches(own) if self.foremost and self.query else []
        places = {fact.id: place for place, fact in enumerate(matches)}
        rendered: dict[str, Line] = {}

        def lines(facts: Iterable[Fact]) -> Iterator[tuple[int, Line]]:
            for fact in facts:
                if fact.id not in rendered:
                    rendered[fact.id] = self.memory_line(fact, own)
                yield places.setdefault(fact.id, len(places)), rendered[fact.id]

        shared = self.shared_lines(self.foremost_of)
        return [
            ("Memories", lambda: lines(takewhile(lambda fact: fact.vital, others())), 1 / 2),
            ("Memories", lambda: lines(matches[:1]), 2 / 3),
            offer("Shared memory", shared[:1], 2 / 3),
            offer("Profile", self.profile_lines(), 1 / 3),
            offer("Preferences", self.preference_lines(), 1 / 3),
            offer("Summary", self.summary_lines(), 1 / 3),
            offer("Shared memory", shared, 1 / 3),
            ("Memories", lambda: lines(matches), 2 / 3),
            ("Memories", lambda: lines(others()), 1),
        ]

    def shared_lines(self, others: Callable[[Scope], Sequence[Fact]]) -> list[Line]:
        """The matches of every shared id, and then their `others`, the best of each first."""
        found: dict[tuple[str, str], tuple[tuple[int, int], Line]] = {}
        for scope in self.shared:
            matches = self.matches(scope) if self.query else []
            for group, entries in enumerate((matches, others(scope))):
                for place, entry in enumerate(entries):
                    if (key := (scope.user_id, entry.id)) not in found:
                        found[key] = (group, place), self.memory_line(entry, scope)
        return [line for _, line in sorted(found.values(), key=lambda pair: pair[0])]

    def page(
        self, offers: Sequence[Offer], *, apart: bool = False, shown: Collection[str | None] = ()
    ) -> Page:
        """The offers, and excerpts but for the records `shown`. `apart` pays for a second frame."""
        page = Page(self.say, self.budget)
        if self._calls_for_history():
            kept_back = max(page.room - max(self.budget // 5, _LEAST_FOR_FACTS), 0)
            page.room -= kept_back
            self._fill(page, offers)
            frame = page.frame if apart and page.lines() else 0
            page.room += kept_back - frame
            past = self._excerpts(page.room - page.heading_cost(PAST), shown)
            page.fill(PAST, enumerate(past), 1, self.budget)
            page.room += 0 if past else frame
            if apart and past and not frame:
                page.room -= page.frame
        self._fill(page, offers)
        return page

    def _fill(self, page: Page, offers: Sequence[Offer]) -> None:
        # Each kind first takes a share of the room that is left, so that none crowds out the rest.
        # Then, in the same order, they take whatever is still free.
        for section, lines, share in offers:
            page.fill(section, lines(), share, max(self.budget // 4, LONG_LINE))
        for section, lines, _ in offers:
            page.fill(section, lines(), 1, self.budget)

    @cached_property
    def _turns(self) -> "Corpus":
        return self.service.turn_index.corpus(self.tx, self.reader.scope.user_id)

    def _calls_for_history(self) -> bool:
        if not (self.reader.history and self.query) or recall.is_small_talk(self.query):
            return False
        return recall.calls_for_history(self._turns, self.query, without=self.held.turn_ids)

    def _excerpts(self, budget: int, shown: Collection[str | None]) -> list[Line]:
        states: dict[str, tuple[str, float]] = {}
        texts = set(self.held.texts)

        def news() -> Iterator[tuple[Turn, float]]:
            found = for_a_model(
                *(self.tx, self.service, self.reader.scope, self.query),
                first=excerpts.likely_read(budget),
                without=self.held.turn_ids,
                for_prompt=True,
            )
            for stored, turn, score in found:
                # One that was shown before is not shown again, nor is the same said once more.
                if texts.isdisjoint((stored.turn.text, turn.text)):
                    texts.add(turn.text)
                    if additions.of_turn(turn.id) not in shown:
                        states[turn.id] = turn_state(stored), score
                        yield turn, score

        lines = {
            turn.id: Line(
                text, additions.of_turn(turn.id), states[turn.id][0], None, states[turn.id][1]
            )
            for turn, text in excerpts.pack(news(), self.query, self.say, budget)
        }
        return [lines[turn_id] for turn_id in recall.as_said(self._turns, lines)]


def offer(section: str, lines: Sequence[Line], share: float) -> Offer:
    return section, lambda: enumerate(lines), share


def state_of(fact: Fact) -> str:
    return fingerprint(f"{fact.expires_at} {fact.content}")


def turn_state(stored: turns.Stored) -> str:
    return "whole" if stored.shown is None else fingerprint(stored.shown)


def whole(
    tx: Transaction, service: UserMemoryService, reader: Reader, query: Text, budget: int
) -> list[Line]:
    """All in one frame, for a caller that keeps no thread with us."""
    draft = Draft(tx, service, reader, query, budget, Held(texts={query.text.strip()}))
    return draft.page(draft.everything_known()).lines()
