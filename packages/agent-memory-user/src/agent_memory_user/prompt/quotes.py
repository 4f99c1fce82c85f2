"""Chosen passages as lines: one for each turn, under the date of its conversation."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property

from agent_memory import Transaction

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
        self._parts: dict[str, dict[int, str]] = {}
        """By turn, the text of each passage that is quoted."""
        self._lines: dict[str, str] = {}
        self._dates: set[tuple[str, str]] = set()
        self._texts: set[str] = set()

    def read(self, places: Iterable[int]) -> None:
        """Fetch the turns of these passages together, ahead of `add`."""
        if wanted := {turn_of(self._ids[place]) for place in places} - self._stored.keys():
            self._stored |= dict.fromkeys(wanted) | turns.by_id(self._tx, self._scope, wanted)

    def add(self, places: Sequence[int], *, may_cut: bool = False) -> bool:
        """Quote the first passage, and the others with it. False if it is old or has no room."""
        if self._passages["tokens"][places[0]] + _LEAST_AROUND > self.room and not may_cut:
            return False
        self.read(places)
        new = [(place, *found) for place in places if (found := self._quotable(place))]
        if not new or new[0][0] != places[0] or _bare(new[0][2]) in self._texts:
            return False
        parts = {s.turn.id: self._parts.get(s.turn.id, {}) | {at: text} for at, s, text in new}
        lines = {s.turn.id: self._line(s, parts[s.turn.id]) for _, s, _ in new}
        dates = {self._date(stored) for _, stored, _ in new} - self._dates
        needed = sum(cost(line) for line in [*lines.values(), *(date for _, date in dates)])
        needed -= sum(cost(self._lines[id_]) for id_ in lines if id_ in self._lines)
        if needed > self.room:
            return may_cut and self._add_start(*new[0])
        self.room -= needed
        self._parts |= parts
        self._lines |= lines
        self._dates |= dates
        self._texts.add(_bare(new[0][2]))
        return True

    def turn_at(self, place: int) -> Stored | None:
        """`None` if it is another agent's. It must have been `read`."""
        return self._stored[turn_of(self._ids[place])]

    def has(self, place: int) -> bool:
        return place in self._parts.get(turn_of(self._ids[place]), ())

    def is_new(self, place: int) -> bool:
        """Whether it would be quoted, if there were room. Its turn must have been `read`."""
        found = self._quotable(place)
        return found is not None and _bare(found[1]) not in self._texts

    def lines(self) -> list[Line]:
        """The conversations oldest first, and each in the order of speaking."""
        said = sorted(
            (stored.turn.at, int(self._found.match.history.turn[min(parts)]), stored)
            for turn_id, parts in self._parts.items()
            if (stored := self._stored[turn_id])
        )
        conversations: dict[tuple[str, str], list[Line]] = {}
        for _, _, stored in said:
            turn_id, state = stored.turn.id, fingerprint(stored.for_a_model())
            score = max(map(self._found.score, self._parts[turn_id]))
            line = Line(self._lines[turn_id], of_turn(turn_id), state, None, score)
            conversations.setdefault(self._date(stored), []).append(line)
        return [line for (_, date), own in conversations.items() for line in (Line(date), *own)]

    def _add_start(self, place: int, stored: Stored, text: str) -> bool:
        """The best passage is worth sending in part."""
        turn_id, date = stored.turn.id, self._date(stored)
        left = self.room - cost(date[1])
        text = cut(text, left - cost(self._line(stored, {place: "…\n…"})))
        if left < _SHORTEST_CUT or cost(line := self._line(stored, {place: text})) > left:
            return False
        self.room, self._parts[turn_id], self._lines[turn_id] = 0, {place: text}, line
        return True

    def _quotable(self, place: int) -> tuple[Stored, str] | None:
        """Its turn, and as much of it as a model may see and has not seen."""
        stored = self.turn_at(place)
        if stored is None or place in self._parts.get(stored.turn.id, ()):
            return None
        turn, (start, stop) = stored.turn, self._span(place)
        text, showable = turn.text[start:stop], stored.for_a_model()
        if stop - start == len(turn.text):
            text = showable
        elif stored.shown is not None and text.strip() not in showable:
            text = "".join(each for each in sentences(text) if each.strip() in showable)
        bare = _bare(text)
        if not bare or bare in self._held or _bare(turn.text) in self._held:
            return None
        if turn.id in self._shown and bare in _bare(self._shown[turn.id]):
            return None
        if role_of(turn.speaker) == Role.ASSISTANT and self.ended.is_repeated(text, turn.at):
            return None
        return stored, text

    @cached_property
    def ended(self) -> Ended:
        return Ended(self._tx, self._scope)

    def _span(self, place: int) -> tuple[int, int]:
        start = int(self._passages["start"][place])
        return start, start + int(self._passages["characters"][place])

    def _line(self, stored: Stored, parts: Mapping[int, str]) -> str:
        text, end = "", 0
        for (start, stop), part in sorted((self._span(at), part) for at, part in parts.items()):
            if text and start != end:
                text = text.rstrip() + ("\n…\n" if text.rstrip(" ").endswith("\n") else _GAP)
            text, end = text + part, stop
        speaker = stored.turn.speaker
        return item(speaker if _PLAIN_NAME.fullmatch(speaker) else f'"{speaker}"', text)

    def _date(self, stored: Stored) -> tuple[str, str]:
        """A conversation that went on for days is dated once for each."""
        return stored.turn.session_id, f"[{self._say.date(stored.turn.at)}]"


def _bare(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".!。！")
