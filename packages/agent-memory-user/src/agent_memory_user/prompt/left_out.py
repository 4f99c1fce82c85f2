"""For an operator: why a passage that matches the message is not in the prompt."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING

from agent_memory import Transaction

from ..results import Turn
from ..tables import turns, withheld
from ..tables.documents import Role, role_of, turn_of
from ..tables.scope import Scope, owner

if TYPE_CHECKING:
    from ..recall.candidates import Candidates
    from ..recall.match import Match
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
    """With `budget`, its number in the order in which passages were offered, if it was."""


def reasons_for(spans: Iterable[withheld.Span]) -> list[str]:
    """Any other cause is the id of a memory that has ended."""
    return sorted({_REASONS.get(span.cause, "changed") for span in spans if span.start < span.stop})


def explain(
    tx: Transaction, scope: Scope, since: datetime | None, found: Candidates, quotes: Quotes
) -> list[LeftOut]:
    """What no budget would let in comes first. Turns before `since` have expired."""
    places = _best_matches(found.match, scope, since)
    some = islice(_left_out(tx, scope, places, found, quotes), _MOST)
    return sorted(some, key=lambda each: (each.reasons == ["budget"], each.rank or math.inf))


def _best_matches(match: Match, scope: Scope, since: datetime | None) -> list[int]:
    """Those of the prompt's own search, unless that had to pass over other agents' turns."""
    from agent_memory.search import best_places

    from ..recall.match import Match  # These load NumPy.

    theirs = match.history.readable(match.corpus, owner(scope.user_id), (), since)
    if (theirs != match.wanted).any():
        match = Match(match.corpus, match.history, match.query, theirs)
    scores = match.passage_words if match.meaning is None else match.passage_words + match.meaning
    places: list[int] = best_places(scores, _BEST_MATCHES).tolist()
    return places


def _left_out(
    tx: Transaction, scope: Scope, places: list[int], found: Candidates, quotes: Quotes
) -> Iterator[LeftOut]:
    ids, passages, ended = found.match.corpus.ids, found.match.history.passages, quotes.ended
    # Each that is not quoted has a reason, so no later ones are needed.
    if surplus := [place for place in places if not quotes.has(place)][_MOST:]:
        places = places[: places.index(surplus[0])]
    quotes.read(places)
    unread = {turn_of(ids[place]) for place in places if quotes.turn_at(place) is None}
    others = turns.by_id(tx, owner(scope.user_id), unread)
    for place, tells in zip(places, found.tells(places), strict=True):
        stored = quotes.turn_at(place) or others[turn_of(ids[place])]
        turn, start = stored.turn, int(passages["start"][place])
        stop = start + int(passages["characters"][place])
        text = turn.text[start:stop].strip()
        hidden = [span for span in stored.withheld if max(span.start, start) < min(span.stop, stop)]
        if turn.agent not in (None, scope.agent):
            yield LeftOut(turn, text, ["agent"])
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
        elif tells:
            yield LeftOut(turn, text, ["budget"], found.rank(place))
        else:
            yield LeftOut(turn, text, ["empty"])
