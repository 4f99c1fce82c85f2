"""The passages of past conversations that a prompt quotes, inside a budget of tokens."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING

from agent_memory import Transaction

from ..service import UserMemoryService
from ..tables.additions import Line
from ..tables.memories import Fact
from ..tables.scope import Scope
from .wording import Wording

if TYPE_CHECKING:
    from ..recall.candidates import Candidates
    from ..recall.query import Query
    from .quotes import Quotes

Watch = Callable[[Transaction, "Candidates", "Quotes"], None]

_FULL_ENOUGH = 0.1
_FOR_THE_BEST, _FOR_A_GUESS = 600, 125
"""In tokens. Words that only may be on the same subject get the room that the best ones leave."""

_FIRST = 10
"""For so many passages, and memories, later words on the same subject are looked for."""


@dataclass(frozen=True)
class Wanted:
    """What passages are chosen for.

    Attributes:
        query: The user's message.
        strictness: From 1, how little room the thread has left.
        opening: Whether this is a thread's first call.
        held_turns: The ids of the turns that the request holds.
        held_texts: The texts that it holds.
        shown: By turn id, the lines that this thread was sent earlier.
        facts: The memories that are being sent.
    """

    query: Query
    strictness: float
    opening: bool = True
    held_turns: Collection[str] = frozenset()
    held_texts: Collection[str] = frozenset()
    shown: Mapping[str, str] = field(default_factory=dict)
    facts: Sequence[Fact] = ()


def choose(
    tx: Transaction,
    service: UserMemoryService,
    scope: Scope,
    wanted: Wanted,
    say: Wording,
    room: int,
    watch: Watch | None = None,
) -> list[Line]:
    """The lines under the heading "Past conversations", within `room`."""
    # These load NumPy, which a program that only writes does not need.
    from ..recall.candidates import candidates_for
    from .quotes import Quotes

    query = wanted.query
    if query.is_small_talk and not wanted.opening:
        return []
    scope = scope.for_a_model()
    found = candidates_for(tx, service, scope, query, wanted.held_turns, opening=wanted.opening)
    if found is None:
        return []
    held = {*wanted.held_texts, *(fact.content for fact in wanted.facts)}
    quotes = Quotes(tx, scope, found, say, room, held, wanted.shown)
    _fill(quotes, found, wanted)
    if watch:
        watch(tx, found, quotes)
    return quotes.lines()


def _fill(quotes: Quotes, found: Candidates, wanted: Wanted) -> None:
    """The best passages with what belongs to them, the later words on facts, and then the rest."""
    from ..recall.overruled import later_words

    room, pages = quotes.room, found.pages(quotes.room, wanted.strictness)
    best = next(pages, [])
    first, rest = best[:_FIRST], best[_FIRST:]
    guesses = max((room - _FOR_THE_BEST) // _FOR_A_GUESS, 1)
    later = later_words(found, first, wanted.facts[:_FIRST], guesses)
    quotes.read([*best, *(place for own in later for place in own)])

    def add(place: int) -> bool:
        added = quotes.add([place, *found.question_of(place)], may_cut=place in best[:1])
        for each in found.task_of(place) if quotes.has(place) else ():
            quotes.add([each])
        return added

    for place, after in zip(first, later, strict=False):
        for each in after if add(place) else ():
            add(each)
    for place in chain(*later[len(first) :], rest):
        add(place)
    while quotes.room > room * _FULL_ENOUGH and (page := next(pages, [])):
        quotes.read(page)
        for place in page:
            add(place)
