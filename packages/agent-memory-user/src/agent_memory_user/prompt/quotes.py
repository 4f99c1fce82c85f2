"""Chosen passages as lines: one for each turn, under the date of its conversation."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from agent_memory import Transaction

from ..language import talk
from ..language.text import sentences
from ..recall.candidates import Candidates
from ..recall.overruled import Ended
from ..tables import turns
from ..tables.additions import Line, fingerprint, of_turn
from ..tables.documents import Role, role_of, turn_of
from ..tables.scope import Scope
from ..tables.turns import Stored
from .wording import Wording, cost, cut, item

_GAP = " … "
_PLAIN_NAME = re.compile(r"\w[\w .'-]*")
_SHORTEST_CUT = 20
_LEAST_AROUND = 1


class _Part(NamedTuple):
    """What may be quoted of one passage."""

    start: int
    stop: int
    place: int
    text: str
    bare: str
    stored: Stored


class _Date(NamedTuple):
    """A conversation that went on for days is dated once for each."""

    session_id: str
    line: str


class _Quote(NamedTuple):
    """What is quoted of one turn."""

    stored: Stored
    parts: dict[int, _Part]
    line: str
    date: _Date


class Quotes:
    """What is quoted so far, and the `room` that is left.

    No text is quoted twice, nor one that is `held` by the request or was `shown` earlier.
    """

    def __init__(
        self,
        tx: Transaction,
        scope: Scope,
        found: Candidates,
        say: Wording,
        room: int,
        held: Collection[str],
        shown: Mapping[str, str],
    ) -> None:
        self._tx, self._scope, self._found, self._say, self.room = tx, scope, found, say, room
        self._ids, self._passages = found.match.corpus.ids, found.match.history.passages
        self._held, self._shown = {_bare(text) for text in held}, shown
        self._stored: dict[str, Stored | None] = {}
        self._turn_ids: dict[int, str] = {}
        """For each passage that was read."""
        self._quotes: dict[str, _Quote] = {}
        self._dates: set[_Date] = set()
        self._texts: set[str] = set()

    def read(self, places: Iterable[int]) -> None:
        """Fetch the turns of these passages together, ahead of `add`."""
        if new := {at: turn_of(self._ids[at]) for at in places if at not in self._turn_ids}:
            self._turn_ids |= new
            wanted = {*new.values()} - self._stored.keys()
            self._stored |= dict.fromkeys(wanted) | turns.by_id(self._tx, self._scope, wanted)

    def add(self, places: Sequence[int], *, may_cut: bool = False) -> bool:
        """Quote the first passage, and the others with it. False if it is old or has no room."""
        if self._passages["tokens"].item(places[0]) + _LEAST_AROUND > self.room and not may_cut:
            return False
        self.read(places)
        if not (first := self._quotable(places[0])) or first.bare in self._texts:
            return False
        new, dates, needed = {}, set(), 0
        for part in filter(None, [first, *map(self._quotable, places[1:])]):
            old = self._quotes.get(part.stored.turn.id)
            new[part.stored.turn.id] = quote = self._with(old, part)
            needed += cost(quote.line) - (cost(old.line) if old else 0)
            if quote.date not in self._dates and quote.date not in dates:
                dates.add(quote.date)
                needed += cost(quote.date.line)
        if needed > self.room:
            return may_cut and self._add_start(first)
        self.room -= needed
        self._quotes |= new
        self._dates |= dates
        self._texts.add(first.bare)
        return True

    def turn_at(self, place: int) -> Stored | None:
        """`None` if it is another agent's. It must have been `read`."""
        return self._stored[self._turn_ids[place]]

    def has(self, place: int) -> bool:
        quote = self._quotes.get(self._turn_ids.get(place, ""))
        return quote is not None and place in quote.parts

    def is_new(self, place: int) -> bool:
        """Whether it would be quoted, if there were room. Its turn must have been `read`."""
        part = self._quotable(place)
        return part is not None and part.bare not in self._texts

    def lines(self) -> list[Line]:
        """The conversations oldest first, and each in the order of speaking."""
        conversations: dict[_Date, list[Line]] = {}
        for quote in sorted(self._quotes.values(), key=lambda each: each.stored.place):
            record, state = of_turn(quote.stored.turn.id), fingerprint(quote.stored.for_a_model())
            line = Line(quote.line, record, state, None, max(map(self._found.score, quote.parts)))
            conversations.setdefault(quote.date, []).append(line)
        return [line for date, own in conversations.items() for line in (Line(date.line), *own)]

    def _add_start(self, part: _Part) -> bool:
        """The best passage is worth sending in part."""
        empty = self._with(None, part._replace(text="…\n…"))
        left = self.room - cost(empty.date.line)
        quote = self._with(None, part._replace(text=cut(part.text, left - cost(empty.line))))
        if left < _SHORTEST_CUT or cost(quote.line) > left:
            return False
        self.room, self._quotes[part.stored.turn.id] = 0, quote
        return True

    def _quotable(self, place: int) -> _Part | None:
        """As much of it as a model may see and has not seen."""
        if (stored := self.turn_at(place)) is None or self.has(place):
            return None
        turn, start = stored.turn, self._passages["start"].item(place)
        stop = start + self._passages["characters"].item(place)
        text, showable = turn.text[start:stop], stored.for_a_model()
        if stop - start == len(turn.text):
            text = showable
        elif stored.shown is not None and text.strip() not in showable:
            text = "".join(each for each in sentences(text) if each.strip() in showable)
        if stored.shown is not None and talk.is_small_talk(text, self._found.match.query.languages):
            return None  # All that it told is withheld.
        bare = _bare(text)
        if not bare or bare in self._held or (text != turn.text and _bare(turn.text) in self._held):
            return None
        if turn.id in self._shown and bare in _bare(self._shown[turn.id]):
            return None
        if role_of(turn.speaker) == Role.ASSISTANT and self.ended.is_repeated(text, turn.at):
            return None
        return _Part(start, stop, place, text, bare, stored)

    @cached_property
    def ended(self) -> Ended:
        return Ended(self._tx, self._scope)

    def _with(self, quote: _Quote | None, new: _Part) -> _Quote:
        turn, parts = new.stored.turn, (quote.parts if quote else {}) | {new.place: new}
        text, end = "", 0
        for part in sorted(parts.values()):
            if text and part.start != end:
                text = text.rstrip() + ("\n…\n" if text.rstrip(" ").endswith("\n") else _GAP)
            text, end = text + part.text, part.stop
        speaker = turn.speaker if _PLAIN_NAME.fullmatch(turn.speaker) else f'"{turn.speaker}"'
        date = _Date(turn.session_id, f"[{self._say.date(turn.at)}]")
        return _Quote(new.stored, parts, item(speaker, text), date)


def _bare(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".!。！")
