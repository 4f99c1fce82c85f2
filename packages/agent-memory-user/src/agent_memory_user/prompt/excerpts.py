"""Ranked turns as lines of a prompt, inside a budget of tokens."""

import re
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from agent_memory import Text, Transaction

from .. import recall
from ..language.text import sentences
from ..recall.search_turns import for_a_model
from ..results import Turn
from ..service import UserMemoryService
from ..tables.additions import Line, fingerprint, of_turn
from ..tables.memories import Fact
from ..tables.scope import Scope
from .labels import Wording, inert
from .page import cost

_LONG = 200
"""The tokens above which a turn may be cut. A shorter one goes in whole or not at all."""

_BEST_SHARE = 0.75
_FALL = 6
"""A long turn may take that share of the budget, times its score to this power."""

_USUAL_LINE = 50
_SHORTEST_CUT = 40
_SHORTEST_LINE = 10
_MOST_MISSES = 4

_GAP = "…"
_HEADING_MARK = re.compile(r"^##+ ", re.MULTILINE)


@dataclass
class _Excerpt:
    turn: Turn
    label: str
    text: str
    whole: str
    tokens: int = 0
    """What it may take."""

    def line(self, query: Text) -> str:
        if cost(self.whole) <= self.tokens:
            return self.whole
        return self.label + _shortened(self.text, query, self.tokens - cost(self.label))


def likely_read(budget: int) -> int:
    """About how many hits `pack` looks at."""
    return max(budget, 0) // _USUAL_LINE + _MOST_MISSES


def pack(
    found: Iterable[tuple[Turn, float]], query: Text, say: Wording, budget: int
) -> list[tuple[Turn, str]]:
    """Each turn that has a place, with its line. Those that are cut share what room is left.

    `found` is best first, and each text is already what a model may see of its turn.
    """
    if not recall.is_question(query):
        # A thread has few full budgets, and its questions need them most.
        budget = min(budget, max(budget // 3, _LONG))
    chosen: list[_Excerpt] = []
    room, misses = budget, 0
    for turn, score in found:
        # Escaped, the marks of a reply's headings would cost more than the headings.
        text = _HEADING_MARK.sub("", turn.text)
        label = f"- {say.date(turn.at)} {inert(turn.speaker)}: "
        excerpt = _Excerpt(turn, label, text, label + inert(text))
        needed = cost(excerpt.whole)
        allowed = min(room, max(_LONG, int(budget * _BEST_SHARE * score**_FALL)))
        may_cut = (needed > _LONG or not chosen) and allowed >= _SHORTEST_CUT + cost(label)
        if needed <= allowed or may_cut:
            excerpt.tokens = min(needed, allowed)
            room -= excerpt.tokens
            chosen.append(excerpt)
        else:
            misses += 1
        if room < _SHORTEST_LINE or misses == _MOST_MISSES:
            break
    for excerpt in chosen:
        more = min(room, cost(excerpt.whole) - excerpt.tokens)
        excerpt.tokens, room = excerpt.tokens + more, room - more
    return [(excerpt.turn, excerpt.line(query)) for excerpt in chosen]


def _shortened(text: str, query: Text, tokens: int) -> str:
    """The sentences that bear most on the query, in their order, with a mark for each gap."""
    parts = [
        part
        for sentence in filter(None, map(inert, sentences(text)))
        for part in (
            [sentence] if cost(sentence) < tokens - 3 else textwrap.wrap(sentence, tokens // 2)
        )
    ]
    kept: set[int] = set()
    room = tokens - cost(_GAP)
    for at in recall.rank_sentences(parts, query):
        needed = cost(parts[at] if {at - 1, at + 1} & kept else f"{parts[at]} {_GAP}")
        if needed <= room:
            kept.add(at)
            room -= needed
    return " ".join(
        part if at in kept else _GAP
        for at, part in enumerate(parts)
        if at in kept or at == 0 or at - 1 in kept
    )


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
    if not wanted.opening and recall.is_small_talk(wanted.query):
        return []
    states: dict[str, tuple[str, float]] = {}

    def news() -> Iterator[tuple[Turn, float]]:
        found = for_a_model(
            *(tx, service, scope, wanted.query),
            first=likely_read(budget),
            without=wanted.held_turns,
            for_prompt=True,
        )
        for _, turn, score in found:
            if turn.text not in wanted.held_texts and turn.id not in wanted.shown:
                states[turn.id] = fingerprint(turn.text), score
                yield turn, score

    packed = sorted(pack(news(), wanted.query, say, budget), key=lambda pair: pair[0].at)
    return [
        Line(text, of_turn(turn.id), states[turn.id][0], None, states[turn.id][1])
        for turn, text in packed
    ]
