"""For an operator: why a passage that matches the message is not in the prompt."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from agent_memory import Index, Transaction

from ..results import Turn
from ..tables import turns, withheld
from ..tables.documents import Role, role_of, turn_of
from ..tables.scope import Scope, owner

if TYPE_CHECKING:
    from ..recall.candidates import Candidates
    from .quotes import Quotes

_BEST_MATCHES, _MOST = 100, 20
_REASONS = {
    **dict.fromkeys((withheld.SECRET, withheld.VALUE), "secret"),
    **dict.fromkeys((withheld.FORGOTTEN, withheld.REQUEST, withheld.REPLY), "forgotten"),
    **dict.fromkeys((withheld.NEXT, withheld.OFF_RECORD), "forgotten"),
    withheld.UNREVIEWED: "unreviewed",
}


@dataclass(frozen=True)
class LeftOut:
    """Words of a turn that match a message, and that its preview does not have."""

    turn: Turn
    text: str
    reasons: list[str]
    """Those of a `TurnRecord`, or one of `agent`, `empty`, `repeat` and `budget`."""
    rank: int | None = None
    """With `budget`, its number in the order in which passages were offered."""


def reasons_for(spans: Iterable[withheld.Span]) -> list[str]:
    """Any other cause is the id of a memory that has ended."""
    return sorted({_REASONS.get(span.cause, "changed") for span in spans if span.start < span.stop})


def explain(
    tx: Transaction, index: Index, scope: Scope, found: Candidates, quotes: Quotes
) -> list[LeftOut]:
    """What no budget would let in comes first."""
    some = islice(_left_out(tx, index, scope, found, quotes), _MOST)
    return sorted(some, key=lambda each: each.rank or 0)


def _left_out(
    tx: Transaction, index: Index, scope: Scope, found: Candidates, quotes: Quotes
) -> Iterator[LeftOut]:
    from ..recall.overruled import Ended  # It loads NumPy.

    match, ended = found.match, Ended(tx, scope)
    hits = [id_ for id_, _ in index.search(tx, scope.user_id, match.query.text, _BEST_MATCHES)]
    places = [place for place in map(match.corpus.place, hits) if place is not None]
    said = turns.by_id(tx, owner(scope.user_id), set(map(turn_of, hits)))
    quotes.read(places)
    for place in places:
        stored, passages = said[turn_of(match.corpus.ids[place])], match.history.passages
        turn, start = stored.turn, int(passages["start"][place])
        stop = start + int(passages["characters"][place])
        text = turn.text[start:stop].strip()
        hidden = [span for span in stored.withheld if max(span.start, start) < min(span.stop, stop)]
        if turn.agent not in (None, scope.agent):
            yield LeftOut(turn, text, ["agent"])
        elif not match.wanted[match.history.turn[place]]:
            continue  # It has expired.
        elif hidden:
            first, last = min(span.start for span in hidden), max(span.stop for span in hidden)
            words = turn.text[max(first, start) : min(last, stop)].strip()
            yield LeftOut(turn, words, reasons_for(hidden))
        elif quotes.has(place):
            continue
        elif role_of(turn.speaker) == Role.ASSISTANT and ended.is_repeated(text, turn.at):
            yield LeftOut(turn, text, ["changed"])
        elif not quotes.is_new(place):
            yield LeftOut(turn, text, ["repeat"])
        else:
            rank = found.rank(place)
            yield LeftOut(turn, text, ["budget" if rank else "empty"], rank)
