"""A user's indexed passages as conversations: who spoke, when, and beside which other turns."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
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

REACH = 4
"""Sessions lie further apart than this in `History.position`."""

_ROW = np.dtype([(name, f"<{code}") for name, code in FIELDS.items()])
_WIDTH = 2 * _ROW.itemsize
_PAGE = 8_192
_OF_THE_TURN = ("at", "ordinal", "session", "agent", "role", "name")


class History:
    """Never changes. Turns are numbered in the order of recording, passages as in the corpus.

    Given an `earlier` one, only the new passages are read, and only their sessions are linked anew.

    Attributes:
        passages: A column for each of `FIELDS` that is not kept by turn.
        turn: For each passage, the number of its turn. The other arrays are by turn.
        names: The number of each speaker's name.
        previous: The turn before it in its session, with tool calls left out. So is `following`.
        first: Its first passage.
        depth: How many turns come before it in its session. A tool call has that of its request.
        closes: Whether at most one turn follows it.
        request: For a reply or a tool call, the person's turn that led to it. Else the turn itself.
    """

    def __init__(self, corpus: Corpus, earlier: History | None = None) -> None:
        self.names: dict[str, int] = dict(earlier.names) if earlier else {"": 0}
        self.session_numbers: dict[int, int] = dict(earlier.session_numbers) if earlier else {}
        passages_before, turns_before = (len(earlier.turn), len(earlier)) if earlier else (0, 0)

        def joined(name: str, new: NDArray[Any]) -> NDArray[Any]:
            return np.concatenate([getattr(earlier, name), new]) if earlier else new

        new = self._read(corpus, passages_before)
        order = np.lexsort((new["start"], new["ordinal"]))
        ordinals = new["ordinal"][order]
        begins = np.concatenate([[True], ordinals[1:] != ordinals[:-1]])
        turn = np.empty(len(order), np.intp)
        turn[order] = begins.cumsum() - 1
        counts = np.bincount(turn)
        ends = counts.cumsum()
        first, last = order[ends - counts], order[ends - 1]
        own = {name: new.pop(name)[first] for name in _OF_THE_TURN}
        quotes = new.pop("quotes")

        self.passages: dict[str, NDArray[Any]] = {
            name: np.concatenate([earlier.passages[name], column]) if earlier else column
            for name, column in new.items()
        }
        self.turn: Places = joined("turn", turn + turns_before)
        self._in_order = joined("_in_order", order + passages_before)
        self._ends = joined("_ends", ends + passages_before)
        self._last_ordinal = int(ordinals[-1])
        self.first = joined("first", first + passages_before)
        self.is_split = joined("is_split", counts > 1)
        self.at, self.role = joined("at", own["at"]), joined("role", own["role"])
        self.name, self._agent = joined("name", own["name"]), joined("_agent", own["agent"])
        self.by_person = (self.role == Role.USER) | (self.role == Role.NAMED)
        self.is_call = self.role == Role.TOOL
        self.size = joined("size", np.bincount(turn, new["size"]))
        self.log_size = joined("log_size", np.log1p(self.size[turns_before:]))
        self.length = joined("length", np.bincount(turn, corpus.lengths[passages_before:]))
        self.quotes = joined("quotes", np.bincount(turn, quotes) > 0)
        self.ends_asking = joined("ends_asking", new["asks"][last])

        known = self.session_numbers
        sessions = np.array([known.setdefault(x, len(known)) for x in own["session"].tolist()])
        self.session: Places = joined("session", sessions)
        self.links = np.empty((5, len(self)), np.intp)
        self.links[:, :turns_before] = earlier.links if earlier else NONE
        self.previous, self.following, self._next, self.request, self.depth = self.links
        self._link(sessions)
        self.closes: Flags = ~beside(self.following != NONE, self.following)

    def extended(self, corpus: Corpus, start: int) -> History:
        """A turn that was put again, or imported among older ones, changes the numbers."""
        follows = _rows(corpus.attributes[start:])["ordinal"].min() > self._last_ordinal
        return History(corpus, self if follows else None)

    def __len__(self) -> int:
        return len(self.first)

    @cached_property
    def session_length(self) -> Scores:
        """For each session, not turn, the number of its terms."""
        return np.bincount(self.session, self.length).astype(np.float64, copy=False)

    @cached_property
    def usual_log_size(self) -> Scores:
        """That of other turns, and that of a person's. It is rounded, so it seldom changes."""
        totals = np.bincount(self.by_person, self.log_size, minlength=2)
        usual: Scores = (totals / np.bincount(self.by_person, minlength=2).clip(1)).round(1)
        return usual

    @cached_property
    def position(self) -> Places:
        """Where each turn stands if the sessions are laid end to end, with a gap before each."""
        sizes = np.bincount(self.session)
        positions: Places = ((sizes + REACH).cumsum() - sizes)[self.session] + self.depth
        return positions

    def id_of(self, corpus: Corpus, turn: int) -> str:
        return turn_of(corpus.ids[self.first[turn]])

    def numbers_of(self, corpus: Corpus, turn_ids: Iterable[str]) -> Places:
        places = (corpus.place(passage_id(turn_id)) for turn_id in turn_ids)
        return self.turn[[place for place in places if place is not None]]

    def passages_of(self, turn: int) -> list[int]:
        start = self._ends[turn - 1] if turn else 0
        places: list[int] = self._in_order[start : self._ends[turn]].tolist()
        return places

    def after(self, turn: int) -> Iterator[int]:
        """The next turns of its session, tool calls among them."""
        while (turn := int(self._next[turn])) != NONE:
            yield turn

    def around(self, turns: Places, reach: int) -> Flags:
        """These turns, and so many on each side of them in their sessions."""
        near = np.zeros(len(self) + 1, np.bool_)  # The last stands for `NONE`.
        near[turns] = True
        for links in (self.previous, self.following):
            reached = turns
            for _ in range(reach):
                reached = links[reached[reached != NONE]]
                near[reached] = True
        return near[:-1]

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

    def in_sessions(self, session_ids: Iterable[str]) -> Flags:
        numbers = [self.session_numbers.get(number_of(each), NONE) for each in session_ids]
        return np.isin(self.session, numbers)

    def readable(
        self, corpus: Corpus, scope: Scope, without: Collection[str], since: datetime | None
    ) -> Flags:
        """Which turns are worth ranking. The table has the last word on what a scope may read."""
        flags = between(self.at, since, None)
        if not scope.as_owner:
            flags &= (self._agent == number_of(None)) | (self._agent == number_of(scope.agent))
        flags[self.numbers_of(corpus, without)] = False
        return flags

    def _read(self, corpus: Corpus, start: int) -> dict[str, NDArray[Any]]:
        pages, names = [], np.zeros(len(corpus) - start, np.int32)
        for first in range(start, len(corpus), _PAGE):
            pages.append(rows := _rows(own := corpus.attributes[first : first + _PAGE]))
            for place in np.flatnonzero(rows["role"] == Role.NAMED).tolist():
                name = self.names.setdefault(own[place][_WIDTH:], len(self.names))
                names[first - start + place] = name
        rows = np.frombuffer(b"".join([page.data for page in pages]), _ROW)
        return {field: rows[field].copy() for field in FIELDS} | {"name": names}

    def _link(self, sessions: Places) -> None:
        is_touched = np.zeros(len(self.session_numbers), np.bool_)
        is_touched[sessions] = True
        own = np.flatnonzero(is_touched[self.session])
        line = own[np.lexsort((self.at[own], self.session[own]))]
        in_line, places = self.session[line], np.arange(len(line))
        opens = np.concatenate([[True], in_line[1:] != in_line[:-1]])
        self.links[:, line] = NONE
        self._next[line[:-1]] = np.where(opens[1:], NONE, line[1:])
        self.request[line] = line[np.maximum.accumulate(places * (opens | self.by_person[line]))]
        is_said = ~self.is_call[line]
        so_far = is_said.cumsum()
        self.depth[line] = so_far - np.maximum.accumulate(so_far * opens)

        said, in_line = line[is_said], in_line[is_said]
        goes_on = in_line[1:] == in_line[:-1]
        earlier, later = said[:-1][goes_on], said[1:][goes_on]
        self.previous[later], self.following[earlier] = earlier, later


def _rows(attributes: Sequence[str]) -> NDArray[np.void]:
    return np.frombuffer(bytes.fromhex("".join([each[:_WIDTH] for each in attributes])), _ROW)


def beside(values: NDArray[Any], links: Places) -> NDArray[Any]:
    """For each turn, the value of the turn that it links to; 0 where there is none."""
    linked: NDArray[Any] = values.take(links)
    linked[links == NONE] = 0
    return linked


def between(times: NDArray[Any], since: datetime | None, until: datetime | None) -> Flags:
    """The index holds whole seconds, so all that is in the second of either end is inside."""
    inside = np.ones(len(times), np.bool_)
    if since:
        inside &= times >= int(since.timestamp())
    if until:
        inside &= times < until.timestamp()
    return inside
