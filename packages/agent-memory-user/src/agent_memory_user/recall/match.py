"""How well passages, turns and sessions match a query, by words and by meaning."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from agent_memory import Text
from agent_memory.search import Corpus, Matches, Scores, cosine, scaled, terms

from ..tables.history import NONE, Flags, History, Places, beside
from .dates import Dates
from .query import Query

CLOSE = 0.3
"""The closeness from which something matches well."""

_MOST_KEYWORDS = 40
_MOST_CONTEXT = 12
_MOST_ENTRIES = 12_000
"""The commonest keywords are left out once this many places have been found: they tell least."""

_CONTEXT = 0.4
"""What the exchange before counts for, beside 1 for the message."""

_LENT = 0.35
"""What a word counts for in the turns just before and after its own."""

_ABSENT = 0.4
"""What a keyword that no document has counts for, beside 1 for the rarest."""

_ENOUGH_KEYWORDS = 3
_LEAST_SIZE = 200


class Match:
    """The scores of one query. Each is a share of the best, and 0 outside the `wanted` turns.

    Attributes:
        closeness: For each turn, from 0 to 1, how much of the message it meets by itself.
        context_closeness: The same for the exchange before.
    """

    def __init__(self, corpus: Corpus, history: History, query: Query, wanted: Flags) -> None:
        self.corpus, self.history, self.query, self.wanted = corpus, history, query, wanted
        self.dates = Dates(query, history.at.astype(np.float64))
        own = self._without_speakers(query.keywords)
        found = rarest(corpus, own, _MOST_KEYWORDS)
        context = rarest(corpus, [t for t in query.context if t not in own], _MOST_CONTEXT)
        self._score_words(own, found, context)
        self.meaning: Scores | None = None
        if query.text.vector and any(corpus.vectors()):
            self._score_meaning()

    def _without_speakers(self, words: Sequence[str]) -> list[str]:
        """A speaker's name finds what they said, and not where they were spoken to."""
        names = [
            {term for term in terms(name) if len(term) > 1 or len(name) == 1}
            for name in self.history.names
        ]
        self.by_named = np.array([not name.isdisjoint(words) for name in names])[self.history.name]
        spoken = set[str]().union(*(terms(name) for name in self.history.names))
        return [word for word in words if word not in spoken] or list(words)

    def _score_words(self, own: Sequence[str], found: list[str], context: list[str]) -> None:
        history, sought = self.history, found + context
        exact, alike = self.corpus.counts(sought), self.corpus.counts(sought, alike=True)
        which, places, counts = map(
            np.concatenate, zip(exact, (alike[0] + len(sought), *alike[1:]), strict=True)
        )
        kept = self.wanted[history.turn[places]]
        which, places, counts = which[kept], places[kept], counts[kept].astype(np.float64)
        weights = np.tile([1.0] * len(found) + [_CONTEXT] * len(context), 2)

        in_passages = Matches(which, places, counts, self.corpus.lengths)
        self.passage_words = scaled(in_passages.bm25(0.5, weights))
        in_turns = Matches(which, history.turn[places], counts, history.length)
        self.turn_words = scaled(self._with_calls(in_turns.bm25(0.5, weights)))
        self.exchange_words = scaled(self._lent(in_turns).bm25(0.5, weights) * self.wanted)
        sessions, lengths = history.session, np.bincount(history.session, history.length)
        in_sessions = Matches(
            in_turns.keywords, sessions[in_turns.places], in_turns.counts, lengths
        )
        self.session_words = scaled(in_sessions.bm25(0.75, weights))[sessions]

        is_own = in_turns.keywords < len(found)
        self.keywords_held = np.bincount(in_turns.places[is_own], minlength=len(history))
        by_message = coverage(in_turns, (weights == 1) / 2, len(own))
        self.closeness = self._with_calls(by_message)
        self.context_closeness = coverage(in_turns, (weights < 1) / 2, len(self.query.context))

    def _lent(self, found: Matches) -> Matches:
        """An answer seldom repeats the words of its question."""
        links = self.history.previous, self.history.following
        places = np.concatenate([found.places, *(each[found.places] for each in links)])
        counts = np.concatenate([found.counts, *[np.minimum(found.counts, 1) * _LENT] * 2])
        real = places != NONE
        return Matches(np.tile(found.keywords, 3)[real], places[real], counts[real], found.lengths)

    def _with_calls(self, scores: Scores) -> Scores:
        """A request matches as well as the best of the tool calls that it led to."""
        calls = np.flatnonzero(self.history.is_call & (scores > 0))
        np.maximum.at(scores, self.history.request[calls], scores[calls])
        return scores

    def _score_meaning(self) -> None:
        history, wanted = self.history, self.wanted[self.history.turn]
        own = likeness(self.corpus, self.query.text, wanted)
        self.closeness = np.maximum(self.closeness, self._with_calls(history.best(own)))
        if self.query.before:
            before = likeness(self.corpus, self.query.before, wanted)
            self.context_closeness = np.maximum(self.context_closeness, history.best(before))
            own = own + _CONTEXT * before
        self.meaning = scaled(own)
        self.turn_meaning = self._with_calls(history.best(self.meaning))

    def near_words(self) -> Flags:
        """The turns that have a keyword, and the two on each side of them."""
        near = self.keywords_held > 0
        for _ in range(2):
            near = near | beside(near, self.history.previous) | beside(near, self.history.following)
        return near


def rarest(corpus: Corpus, words: Sequence[str], most: int) -> list[str]:
    """Those that the corpus has in some form, or as many of them as keep the work bounded."""
    having = corpus.frequency(words, alike=True)
    order = [at for at in having.argsort(kind="stable").tolist() if having[at]][:most]
    affordable = int(having[order].cumsum().searchsorted(_MOST_ENTRIES, "right"))
    return [words[at] for at in order[: max(affordable, 1)]]


def coverage(found: Matches, shares: Scores, asked: int) -> Scores:
    """For each document, from 0 to 1, how much of a query it has. A rare word counts for more.

    `shares` says for how much of a keyword each in `found` stands, and `asked` counts the query's
    keywords, with those that no document has. A few rare ones are as good as all.
    """
    size = len(found.lengths)
    having = np.bincount(found.keywords, minlength=len(shares))
    counted = shares * (1 - np.log(np.maximum(having, 1)) / np.log(size + _LEAST_SIZE)) ** 2
    possible = np.clip(counted.sum() + _ABSENT * (asked - shares.sum()), 1, _ENOUGH_KEYWORDS)
    covered: Scores = np.bincount(found.places, counted[found.keywords], size) / possible
    return np.minimum(covered, 1)


def likeness(corpus: Corpus, text: Text, wanted: Flags) -> Scores:
    """From 0, for the usual likeness of two texts, to 1. Each model has its own usual."""
    scores = cosine(corpus, text) * wanted
    # A lone passage is the usual, hence the one more in the divisor.
    usual = scores.sum() / (np.count_nonzero(scores) + 1)
    above: Scores = np.maximum(scores - usual, 0) * (scores > 0) / (1 - usual)
    return above


def resemblance(
    corpus: Corpus, seeds: Sequence[Places], most: float
) -> tuple[Places, Places, Scores]:
    """What shares rare words with some texts, each given as its keys.

    For each shared word: the text's number, a place, and a share of how alike the two are, from 0
    to 1. A word is rare if at most `most` documents have it.
    """
    own = [list(dict.fromkeys(keys.tolist())) for keys in seeds]
    keys = np.fromiter(chain.from_iterable(own), np.int64)
    sizes = np.array([len(each) for each in own], np.intp)
    having = corpus.frequency(keys)
    rare = having <= most
    which, places, _ = corpus.counts(keys[rare])
    rows = np.arange(len(own)).repeat(sizes)[rare][which]
    rarity = 1 - np.log(having[rare][which]) / np.log(len(corpus) + _LEAST_SIZE)
    return rows, places, rarity**2 / np.sqrt(corpus.lengths[places] * sizes[rows])


def like_each_of(corpus: Corpus, seeds: Places, most: float) -> tuple[Places, Places, Scores]:
    """`resemblance` to some documents. Their places stand for their numbers."""
    rows, places, shares = resemblance(corpus, list(map(corpus.keys_at, seeds.tolist())), most)
    other = places != seeds[rows]
    return seeds[rows][other], places[other], shares[other]
