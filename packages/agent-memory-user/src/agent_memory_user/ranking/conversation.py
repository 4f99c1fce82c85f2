"""A user's turns as conversations: who spoke, when, and beside which other turns."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from agent_memory.search import Corpus, Matches, Scores, terms

from .documents import TurnAttributes
from .order import Flags

_SHARES = {-2: 0.2, -1: 0.2, 0: 1.0, 1: 0.2, 2: 0.3}
"""How much a turn's words count for the turn so many steps after it."""

_ANSWER = 0.5
"""How much more the words of a question count for the turn that follows it."""

_TIME_WORDS = """
    yesterday today tonight tomorrow ago last next recently week weekend month year
    monday tuesday wednesday thursday friday saturday sunday
    昨天 昨晚 前天 今天 今晚 明天 后天 最近 上周 下周 周末 星期 个月 去年 今年 明年
"""
_TIME_TERMS = [terms(word)[-1] for word in _TIME_WORDS.split()]


class Conversation:
    """Arrays in the order of the corpus, which after a reindex is not the order of speaking."""

    def __init__(self, corpus: Corpus) -> None:
        columns = zip(*corpus.attributes, strict=True)
        column = dict(zip(TurnAttributes._fields, columns, strict=True))
        self.times: Scores = np.array(column["at"], np.float64)
        self.asks: Scores = np.array(column["asks"], np.float64)
        self.names: Scores = np.array(column["names"], np.float64)
        self.tells_time = np.bincount(corpus.uses(_TIME_TERMS)[1], minlength=len(corpus)) > 0
        self.sessions, _ = _numbered(column["session_id"])
        self._speakers, speakers = _numbered(column["speaker"])
        self._speaker_terms = [_telling(terms(speaker)) for speaker in speakers]

        spoken = np.lexsort((column["position"], self.times))
        self.new_words = _new_words(corpus, spoken)

        # A row for each step: the turn that many steps on, and the share that it is lent.
        line = spoken[self.sessions[spoken].argsort(kind="stable")]
        steps = np.array(list(_SHARES))[:, None]
        targets = line.argsort() + steps
        self._reached = line.take(targets, mode="clip")
        exists = (targets >= 0) & (targets < len(line))
        shares = np.array(list(_SHARES.values()))[:, None] + _ANSWER * self.asks * (steps == 1)
        self._shares = shares * exists * (self.sessions[self._reached] == self.sessions)

    def with_neighbours(self, found: Matches) -> Matches:
        """A reply seldom repeats the words of what it replies to, so lend them to it."""
        keywords = np.tile(found.keywords, len(_SHARES))
        places = self._reached[:, found.places]
        counts = self._shares[:, found.places] * found.counts
        return Matches(keywords, places.ravel(), counts.ravel(), found.lengths)

    def spread(self, scores: Scores) -> Scores:
        """Each turn's score, plus the same shares of its neighbours'."""
        total = np.bincount(self._reached.ravel(), (self._shares * scores).ravel())
        return total.astype(np.float64)

    def by_session(self, found: Matches) -> Matches:
        """As if each session were one document."""
        lengths = np.bincount(self.sessions, found.lengths).astype(np.float64)
        return Matches(found.keywords, self.sessions[found.places], found.counts, lengths)

    def said_by_one_of(self, words: Sequence[str]) -> Flags:
        wanted = set(words)
        named: Flags = np.array([not wanted.isdisjoint(name) for name in self._speaker_terms])
        return named[self._speakers]


def _numbered(labels: Sequence[str]) -> tuple[NDArray[np.intp], list[str]]:
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    return np.fromiter(map(numbers.__getitem__, labels), np.intp), list(numbers)


def _telling(name: list[str]) -> list[str]:
    """One character of 王小明 is in too many other words to stand for him."""
    return [term for term in name if len(term) > 1] or name


def _new_words(corpus: Corpus, spoken: NDArray[np.intp]) -> Scores:
    """How many terms each turn was the first to use."""
    keys, places = corpus.postings
    starts = np.flatnonzero(np.diff(keys, prepend=keys[:1] - 1) != 0)
    firsts = np.minimum.reduceat(spoken.argsort()[places], starts)
    return np.bincount(spoken[firsts], minlength=len(corpus)).astype(np.float64)
