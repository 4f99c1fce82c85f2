"""The passages of past conversations that a prompt quotes, inside a budget of tokens."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from agent_memory import Text, Transaction

from ..service import UserMemoryService
from ..tables.additions import Line
from ..tables.memories import Fact
from ..tables.scope import Scope
from .wording import Wording

if TYPE_CHECKING:
    from ..recall.candidates import Candidates
    from .quotes import Quotes

_TOKENS_FOR_A_CANDIDATE = 12
_FEWEST_CANDIDATES = 40
_SHORTEST_LINE = 6

_BEST = 8
_SAME_SUBJECT = 0.03
_SURELY_THE_SAME = 0.12
"""How alike later words must be to come with a memory or one of the best, and with any other."""


@dataclass(frozen=True)
class Wanted:
    """What passages are chosen for.

    Attributes:
        query: The user's message.
        before: The exchange before it.
        opening: Whether this is a thread's first call.
        held_turns: The ids of the turns that the request holds.
        held_texts: The texts that it holds.
        shown: By turn id, the lines that this thread was sent earlier.
        facts: The memories that are being sent.
    """

    query: Text
    before: Text | None = None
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
    budget: int,
) -> list[Line]:
    """The lines under the heading "Past conversations", within `budget`."""
    # These load NumPy, which a program that only writes does not need.
    from ..recall.candidates import candidates_for
    from ..recall.query import Query
    from .quotes import Quotes

    query = Query(wanted.query, service.languages, say.zone, wanted.before)
    if query.is_small_talk and not (wanted.opening or wanted.facts):
        return []
    scope = scope.for_a_model()
    found = candidates_for(tx, service, scope, query, wanted.held_turns, opening=wanted.opening)
    if found is None:
        return []
    held = {*wanted.held_texts, *(fact.content for fact in wanted.facts)}
    quotes = Quotes(tx, scope, found, say, budget, held, wanted.shown)
    _fill(quotes, found, wanted.facts)
    return quotes.lines()


def _fill(quotes: Quotes, found: Candidates, facts: Sequence[Fact]) -> None:
    from ..recall import changes

    best = found.best(max(quotes.room // _TOKENS_FOR_A_CANDIDATE, _FEWEST_CANDIDATES))
    likely = found.as_many_as_fit(best, quotes.room)
    said = [changes.said_in(found.match, place) for place in likely]
    said += (changes.said_as(found.match, fact) for fact in facts)
    later = changes.later_words(found.match, found.tells, said) if said else []
    of_passages = dict(zip(likely, later, strict=False))
    of_facts = [place for place, alike in later[len(likely) :] if alike >= _SAME_SUBJECT]
    quotes.read([*likely, *of_facts])

    def add(place: int, *, may_cut: bool = False) -> bool:
        return quotes.add([place, *found.question_of(place)], may_cut=may_cut)

    for rank, place in enumerate(best):
        if quotes.room < _SHORTEST_LINE:
            break
        if add(place, may_cut=rank == 0):
            for each in found.task_of(place):
                quotes.add([each])
            after, alike = of_passages.get(place, (0, 0))
            if alike >= (_SAME_SUBJECT if rank < _BEST else _SURELY_THE_SAME):
                add(after)
        if rank == min(_BEST, len(best)) - 1:
            for each in of_facts:
                add(each)
    for each in of_facts:
        add(each)
