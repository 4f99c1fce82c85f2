"""A user's indexed passages as conversations: who spoke, when, and beside which other turns."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agent_memory.search import Corpus, Scores

from .documents import FIELDS, Role, number_of, passage_id, turn_of
from .scope import Scope

Flags = NDArray[np.bool_]
Places = NDArray[np.integer[Any]]

NONE = -1
"""The turn before a session's first, and after its last."""

_ROW = np.dtype([(name, f"<{code}") for name, code in FIELDS.items()])
_WIDTH = 2 * _ROW.itemsize
_PAGE = 8_192


class History:
    """Never changes. Turns are numbered in the order of recording, passages as in the corpus.

    Attributes:
        passages: A column for each of `FIELDS`.
        turn: For each passage, the number of its turn. The other arrays are by turn.
        previous: The turn before it in its session, with tool calls left out. So is `following`.
        first: Its first passage.
        depth: How many turns come before it in its session.
        session_length: For each session, not turn, the number of its terms.
        closes: Whether at most one turn follows it.
        request: For a reply or a tool call, the person's turn that led to it. Else the turn itself.
    """

    def __init__(self, corpus: Corpus, earlier: History | None = None) -> None:
        self.passages: dict[str, NDArray[Any]] = earlier.passages if earlier else {}
        self.names: dict[str, int] = dict(earlier.names) if earlier else {"": 0}
        self._read(corpus, len(earlier.turn) if earlier else 0)
        self._number_turns()
        self.first = firsts = self.in_order[self.bounds[:-1]]
        self.at, self.role = self.passages["at"][firsts], self.passages["role"][firsts]
        self.name, self._agent = self.passages["name"][firsts], self.passages["agent"][firsts]
        self.by_person = (self.role == Role.USER) | (self.role == Role.NAMED)
        self.is_call = self.role == Role.TOOL
        self.size, self.length = self.total(self.passages["size"]), self.total(corpus.lengths)
        self.ends_asking = self.passages["asks"][self.in_order[self.bounds[1:] - 1]]
        self._link(self.passages["session"][firsts])
        self.session_length = np.bincount(self.session, self.length).astype(np.float64)

    def extended(self, corpus: Corpus, start: int) -> History:
        return History(corpus, self)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def id_of(self, corpus: Corpus, turn: int) -> str:
        return turn_of(corpus.ids[self.first[turn]])

    def numbers_of(self, corpus: Corpus, turn_ids: Iterable[str]) -> Places:
        places = (corpus.place(passage_id(turn_id)) for turn_id in turn_ids)
        return self.turn[[place for place in places if place is not None]]

    def passages_of(self, turn: int) -> list[int]:
        places: list[int] = self.in_order[self.bounds[turn] : self.bounds[turn + 1]].tolist()
        return places

    def after(self, turn: int, count: int) -> list[int]:
        """The next turns of its session, tool calls among them."""
        start = self._place_in_line[turn] + 1
        some = self._line[start : start + count]
        turns: list[int] = some[self.session[some] == self.session[turn]].tolist()
        return turns

    def total(self, of_passages: NDArray[Any]) -> Scores:
        """For each turn, the sum over its passages."""
        return np.bincount(self.turn, of_passages, len(self)).astype(np.float64, copy=False)

    def has(self, of_passages: Flags) -> Flags:
        """For each turn, whether any of its passages is flagged."""
        flags = np.zeros(len(self), np.bool_)
        flags[self.turn[of_passages]] = True
        return flags

    def best(self, of_passages: Scores) -> Scores:
        """For each turn, the highest of its passages, or 0."""
        places, highest = np.flatnonzero(of_passages > 0), np.zeros(len(self))
        np.maximum.at(highest, self.turn[places], of_passages[places])
        return highest

    def with_many(self, which: Places, places: Places, at_least: int) -> list[int]:
        """The turns that have so many different keywords, from `Corpus.counts`."""
        pairs = np.unique(which * len(self) + self.turn[places])
        turns: list[int] = np.flatnonzero(np.bincount(pairs % len(self)) >= at_least).tolist()
        return turns

    def readable(
        self, corpus: Corpus, scope: Scope, without: Collection[str], since: datetime | None
    ) -> Flags:
        """Which turns are worth ranking. The table has the last word on what a scope may read."""
        flags = between(self.at, since, None)
        if not scope.as_owner:
            flags &= (self._agent == number_of(None)) | (self._agent == number_of(scope.agent))
        flags[self.numbers_of(corpus, without)] = False
        return flags

    def _read(self, corpus: Corpus, start: int) -> None:
        pages = [self.passages] if start else []
        for first in range(start, len(corpus), _PAGE):
            own = corpus.attributes[first : first + _PAGE]
            rows = np.frombuffer(bytes.fromhex("".join([each[:_WIDTH] for each in own])), _ROW)
            names = np.zeros(len(own), np.int32)
            for place in np.flatnonzero(rows["role"] == Role.NAMED).tolist():
                names[place] = self.names.setdefault(own[place][_WIDTH:], len(self.names))
            pages.append({"name": names} | {field: rows[field] for field in FIELDS})
        self.passages = {name: np.concatenate([page[name] for page in pages]) for name in pages[0]}

    def _number_turns(self) -> None:
        ordinals = self.passages["ordinal"].astype(np.int64)
        self.in_order = (ordinals << 32 | self.passages["start"]).argsort(kind="stable")
        begins = np.diff(ordinals[self.in_order], prepend=-1) != 0
        self.bounds = np.flatnonzero(np.append(begins, True))
        self.turn: Places = np.empty(len(ordinals), np.intp)
        self.turn[self.in_order] = begins.cumsum() - 1

    def _link(self, sessions: Places) -> None:
        self._line = line = np.lexsort((self.at, sessions))
        self._place_in_line = np.empty_like(line)
        self._place_in_line[line] = places = np.arange(len(line))
        opens = np.append(True, np.diff(sessions[line]) != 0)
        self.session = (opens.cumsum() - 1)[self._place_in_line]
        self.depth = (places - np.maximum.accumulate(places * opens))[self._place_in_line]
        latest = np.maximum.accumulate(places * (opens | self.by_person[line]))
        self.request = line[latest][self._place_in_line]

        said = line[~self.is_call[line]]
        goes_on = np.diff(self.session[said]) == 0
        earlier, later = said[:-1][goes_on], said[1:][goes_on]
        self.previous, self.following = np.full((2, len(line)), NONE)
        self.previous[later], self.following[earlier] = earlier, later
        self.closes: Flags = ~beside(self.following != NONE, self.following)


def beside(values: NDArray[Any], links: Places) -> NDArray[Any]:
    """For each turn, the value of the turn that it links to; 0 where there is none."""
    linked: NDArray[Any] = np.append(values, values.dtype.type(0))[links]
    return linked


def between(times: NDArray[Any], since: datetime | None, until: datetime | None) -> Flags:
    """The index holds whole seconds, so all that is in the second of either end is inside."""
    inside = np.ones(len(times), np.bool_)
    if since:
        inside &= times >= int(since.timestamp())
    if until:
        inside &= times < until.timestamp()
    return inside
