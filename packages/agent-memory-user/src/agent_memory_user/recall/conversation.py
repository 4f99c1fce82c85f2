"""A user's turns as conversations: who spoke, when, and beside which other turns."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agent_memory.search import Corpus, Scores, keys_of, terms

from ..tables.documents import ASSISTANTS, TurnAttributes
from .order import Flags, Places
from .weights import weighed

USUAL_LENGTH = 50
"""In terms. A longer turn counts as if it were shrunk to this, or it would match every query."""

NONE = -1
"""The place before a session's first turn, and after its last."""

_BREVITY = 0.05
"""For a prompt, a turn's score is divided by its length to this power."""

_PAGE = 4_096
_EMPTY = np.zeros(0, np.int64)
_ONESELF = keys_of(["i", "my", "we", "our", "我"])[:, None]


class Conversation:
    """Arrays in the order of the corpus, which is not always the order of speaking.

    `previous` and `following` have one more entry, so that a step from `NONE` leads to `NONE`.
    """

    def __init__(self, corpus: Corpus, earlier: Conversation | None = None) -> None:
        self._session_numbers: dict[str, int] = {}
        self._speaker_numbers: dict[str, int] = {}
        self._labels: list[list[str]] = []
        self.sessions: Places = _EMPTY
        self.speakers: Places = _EMPTY
        self._positions: Places = _EMPTY
        self._fingerprints: Places = _EMPTY
        self.times = self._names = self.shrink = self.brevity = self.telling = np.zeros(0)
        self.session_lengths = np.zeros(0)
        self.asks = self.by_assistant = self.about_oneself = np.zeros(0, np.bool_)
        if earlier:
            vars(self).update(vars(earlier))
        start = len(self.times)
        self._add(corpus, start)
        if not 0 < len(corpus) - start <= start or not self._link_from(start):
            self._link_all()
            start = 0
        self.telling = _joined(self.telling[:start], self._telling(slice(start, len(corpus))))

    def extended(self, corpus: Corpus, start: int) -> Conversation:
        return Conversation(corpus, self)

    @property
    def session_count(self) -> int:
        return len(self._session_numbers)

    def beside(self, scores: Scores, steps: int) -> Iterator[Scores]:
        """For each turn, the score of the one before it, then of the one before that, and so on.

        With negative `steps`, those after it.
        """
        links, moved = self.previous if steps > 0 else self.following, np.append(scores, 0)
        for _ in range(abs(steps)):
            moved = moved[links]
            yield moved[:-1]

    def by_session(self, places: Places, lengths: Scores) -> Scores:
        """For each session, the length of its turns among these, each up to the usual."""
        own = np.minimum(lengths[places], USUAL_LENGTH)
        return np.bincount(self.sessions[places], own, self.session_count).astype(np.float64)

    def around(self, places: Places, before: int, after: int) -> Places:
        """A row of places for each step from `before` turns earlier to `after` turns later."""
        rows = [places]
        for _ in range(before):
            rows.insert(0, self.previous[rows[0]])
        for _ in range(after):
            rows.append(self.following[rows[-1]])
        return np.array(rows)

    def saying(self, words: Sequence[str]) -> Flags:
        """The turns that have these terms and no others."""
        same: Flags = self._fingerprints == keys_of(words).sum()
        return same

    def speakers_with(self, words: Collection[str]) -> Flags:
        """For each speaker, whether one of these terms is in their name."""
        return np.array(
            [any(term in words for term in _distinctive(name)) for name in self._labels]
        )

    def _add(self, corpus: Corpus, start: int) -> None:
        columns = zip(*corpus.attributes[start:], strict=True)
        column = dict(zip(TurnAttributes._fields, columns, strict=True))
        self._session_numbers, sessions = _numbered(self._session_numbers, column["session_id"])
        self._speaker_numbers, speakers = _numbered(self._speaker_numbers, column["speaker"])
        everyone = list(self._speaker_numbers)
        self._labels = self._labels + [terms(name) for name in everyone[len(self._labels) :]]
        is_assistant = np.array([name.casefold() in ASSISTANTS for name in everyone])
        label_sums = np.array([keys_of(label).sum() for label in self._labels])
        shrink = USUAL_LENGTH / np.maximum(corpus.lengths[start:], USUAL_LENGTH)

        self.sessions = _joined(self.sessions, sessions)
        lengths = self.by_session(np.arange(start, len(corpus)), corpus.lengths)
        lengths[: len(self.session_lengths)] += self.session_lengths
        self.session_lengths = lengths
        self.speakers = _joined(self.speakers, speakers)
        self.times = _joined(self.times, column["at"])
        self._names = _joined(self._names, np.log1p(shrink * column["names"]))
        self.shrink = _joined(self.shrink, shrink)
        self.brevity = _joined(
            self.brevity, (corpus.lengths[start:].clip(max=200) + 6) ** -_BREVITY
        )
        self.asks = _joined(self.asks, column["asks"])
        self.by_assistant = _joined(self.by_assistant, is_assistant[speakers])
        self._positions = _joined(self._positions, column["position"])
        read = [_read_terms(corpus, page) for page in pages(corpus, start)]
        sums, about_oneself = map(np.concatenate, zip(*read, strict=True))
        self.about_oneself = _joined(self.about_oneself, about_oneself)
        self._fingerprints = _joined(self._fingerprints, sums - label_sums[speakers])

    def _telling(self, part: slice) -> Scores:
        """How much these turns tend to tell, whatever the query."""
        opening = self.previous[part] == NONE
        signals = {
            "person": ~self.by_assistant[part],
            "opening": opening,
            "about oneself": self.about_oneself[part],
            "names": self._names[part],
            "answer": self.asks[self.previous[part]] & ~opening,
            "statement": ~self.asks[part],
        }
        return weighed(signals)

    def _link_all(self) -> None:
        line = np.lexsort((self._positions, self.times, self.sessions))
        goes_on = np.diff(self.sessions[line]) == 0
        earlier, later = line[:-1][goes_on], line[1:][goes_on]
        self.previous: Places = np.full(len(line) + 1, NONE)
        self.following: Places = np.full(len(line) + 1, NONE)
        self.previous[later], self.following[earlier] = earlier, later
        self._lasts: Places = line[np.append(~goes_on, True)]

    def _link_from(self, start: int) -> bool:
        """False if a turn belongs in the middle of its session."""
        added = np.full(len(self.times) - start, NONE)
        self.previous = _joined(self.previous, added)
        self.following = _joined(self.following, added)
        self._lasts = _joined(self._lasts, added[: self.session_count - len(self._lasts)])
        for place, session in enumerate(self.sessions[start:], start):
            if (last := self._lasts[session]) != NONE:
                if self._moment(place) < self._moment(last):
                    return False
                self.previous[place], self.following[last] = last, place
            self._lasts[session] = place
        return True

    def _moment(self, place: int) -> tuple[float, int]:
        return self.times[place], self._positions[place]


def pages(corpus: Corpus, start: int) -> list[range]:
    """The places from `start` on, in runs whose terms take little memory."""
    return [range(at, min(at + _PAGE, len(corpus))) for at in range(start, len(corpus), _PAGE)]


def _read_terms(corpus: Corpus, page: range) -> tuple[Places, Flags]:
    """For each turn: the sum of its terms' keys, and whether it says "I" or the like."""
    keys, places = corpus.keys_between(page.start, page.stop)
    sums, about_oneself = np.zeros(len(page), np.int64), np.zeros(len(page), np.bool_)
    np.add.at(sums, places - page.start, keys)
    about_oneself[places[(keys == _ONESELF).any(axis=0)] - page.start] = True
    return sums, about_oneself


def _joined(known: NDArray[Any], added: Any) -> NDArray[Any]:
    return np.concatenate([known, np.asarray(added, known.dtype)])


def _numbered(known: dict[str, int], labels: Sequence[str]) -> tuple[dict[str, int], Places]:
    """`known` is left as it is, since an earlier version of the corpus still uses it."""
    if new := [label for label in dict.fromkeys(labels) if label not in known]:
        known = known | {label: number for number, label in enumerate(new, len(known))}
    return known, np.fromiter(map(known.__getitem__, labels), np.intp)


def _distinctive(name: list[str]) -> list[str]:
    """One character of 王小明 is in too many other words to stand for him."""
    return [term for term in name if len(term) > 1] or name
