"""How well passages, turns and sessions match a query, by words and by meaning."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product

import numpy as np

from agent_memory.search import (
    Corpus,
    Matches,
    Scores,
    best_places,
    characters,
    keys_of,
    likeness,
    scaled,
    terms,
)

from ..language import talk
from ..tables.history import NONE, REACH, Flags, History, Places
from .dates import Dates
from .query import Query
from .similarity import CLOSE, coverage, like_each_of, rarity

_MOST_KEYWORDS = 40
_MOST_CONTEXT = 12
_MOST_ENTRIES = 2_500
"""The commonest keywords are left out once this many places have been found: they tell least."""

_CONTEXT = 0.4
"""What the exchange before counts for, beside 1 for the message."""

_SELF_CONTAINED = 2.5
"""In rare words."""

_LAST_WORDS = 50
"""In bytes."""

_AFTER = 2
_MOSTLY = 0.7
_FEW, _RARE = 6, 0.01
_SEEDS, _RARE_IN_A_SEED, _MOST_HAVING = 5, 0.05, 200


class Match:
    """The scores of one query. Each is a share of the best, and 0 outside the `wanted` turns.

    Attributes:
        sought: The message's keywords that are looked for.
        closeness: For each turn, from 0 to 1, how much of the message it meets by itself.
        context_closeness: The same for the exchange before, if that counts.
        strength: How sure it is that any turn has to do with the message, on the same scale.
    """

    def __init__(self, corpus: Corpus, history: History, query: Query, wanted: Flags) -> None:
        self.corpus, self.history, self.query, self.wanted = corpus, history, query, wanted
        self.dates = Dates(query, history.at)
        own = self._without_speakers(query.keywords)
        context = [term for term in query.context if term not in own]
        having = corpus.frequency([*own, *context], alike=True)
        found = _rarest(own, having[: len(own)], _MOST_KEYWORDS)
        self._score_words(own, found, _rarest(context, having[len(own) :], _MOST_CONTEXT))
        self.meaning: Scores | None = None
        if query.text.vector and any(corpus.vectors()):
            self._score_meaning()

    def _without_speakers(self, words: Sequence[str]) -> list[str]:
        """A speaker's name finds what they said, and not where they were spoken to."""
        names = [
            {term for term in terms(name) if len(characters(term) or term) > 1 or len(name) == 1}
            for name in self.history.names
        ]
        self._is_named = np.array([not name.isdisjoint(words) for name in names])
        spoken = set[str]().union(*(terms(name) for name in self.history.names))
        return [word for word in words if word not in spoken] or list(words)

    def _score_words(self, own: Sequence[str], found: list[str], context: list[str]) -> None:
        history, sought = self.history, keys_of(found + context)
        alike, exact = self.corpus.counts(sought, alike=True), self.corpus.counts(sought)
        # A keyword counts half as any word that begins like it, and half as it is. Where there is
        # no such other word, the two are one.
        entries = np.bincount(alike[0], minlength=len(sought))
        varies = entries > np.bincount(exact[0], minlength=len(sought))
        which = np.concatenate([alike[0], exact[0] + len(sought)])
        places, counts = np.append(alike[1], exact[1]), np.append(alike[2], exact[2])
        shares = np.concatenate([1 - varies / 2, varies / 2])
        turns = history.turn[places]
        (kept,) = (self.wanted[turns] & (shares[which] > 0)).nonzero()
        which, counts = which[kept], counts[kept].astype(float)
        is_own = np.tile(np.arange(len(sought)) < len(found), 2)

        self.sought, self._as_typed = found, is_own & np.append(~varies, varies)
        self._weights = shares * np.where(is_own, 1, _CONTEXT)
        self._in_passages = which, places[kept], counts
        self._in_turns = in_turns = Matches(which, turns[kept], counts, history.length)

        by_message, self.strength, content = coverage(in_turns, shares * is_own, len(own))
        if not self.query.has_keywords:
            by_message, self.strength, content = by_message * 0, 0, 0
        self.closeness = self._with_calls(by_message)
        # The less a message says by itself, the more it leans on the exchange before.
        self._leans = np.clip(_SELF_CONTAINED - content, 0, 1)
        self.context_closeness: Scores | None = None
        if context and self._leans:
            by_context = coverage(in_turns, shares * ~is_own, len(self.query.context), 2)
            self.context_closeness = by_context.of_each * self._leans

    def by_named(self, turns: Places) -> Flags:
        """Whether the query names the speaker of each."""
        named: Flags = self._is_named[self.history.name[turns]]
        return named

    @cached_property
    def keywords_held(self) -> Places:
        is_own = self._as_typed[self._in_turns.keywords]
        return np.bincount(self._in_turns.places[is_own], minlength=len(self.history))

    @cached_property
    def near_the_date(self) -> Scores:
        """People tell of a thing in the days after it, seldom before."""
        return self.dates.nearness(before=1, after=5)

    @cached_property
    def passage_words(self) -> Scores:
        return self._scored(Matches(*self._in_passages, self.corpus.lengths))

    @cached_property
    def turn_words(self) -> Scores:
        return self._with_calls(self._scored(self._in_turns, length_weight=1))

    def words_near(self, turns: Places) -> Scores:
        """How much of the query is said in the few turns before each, and the two after it.

        A word counts once however often it is said there, so a neighbour adds what the turn lacks.
        """
        found, position = self._in_turns, self.history.position
        size = int(position.max()) + 2 * REACH
        spots = np.sort(found.keywords * size + position[found.places])
        which, reached = spots // size, spots[:, None] + np.arange(-_AFTER, REACH + 1)
        # What the same word's spot before it reached is not counted again.
        is_new = np.diff(spots, prepend=-size)[:, None] > np.arange(REACH + _AFTER, -1, -1)
        having = np.bincount(which, minlength=len(self._weights))
        gains = (self._weights * rarity(having, len(position)))[which].repeat(is_new.sum(axis=1))
        near = np.bincount(reached[is_new] % size, gains, size)[position[turns]]
        return scaled(near.astype(float, copy=False))

    @cached_property
    def like_the_best(self) -> Scores:
        """A turn that shares rare words with the best matches is about the same thing."""
        scores, by_turn = self.passage_words, np.zeros(len(self.history))
        most = min(max(_RARE_IN_A_SEED * len(scores), 3), _MOST_HAVING)
        best, places, shares = like_each_of(self.corpus, best_places(scores, _SEEDS), most)
        alike = np.bincount(places, shares * scores[best] ** 2)[places].astype(float, copy=False)
        np.maximum.at(by_turn, self.history.turn[places], scaled(alike))
        return by_turn

    def session_words(self, turns: Places) -> Scores:
        found, sessions = self._in_turns, self.history.session
        lengths = self.history.session_length
        in_sessions = Matches(found.keywords, sessions[found.places], found.counts, lengths)
        scores: Scores = self._scored(in_sessions, length_weight=0.75)[sessions[turns]]
        return scores

    def _scored(self, found: Matches, length_weight: float = 0.5) -> Scores:
        scores = found.bm25(length_weight, self._weights)
        # Only the matches are divided, since they are few among all.
        scores[found.places] = scaled(scores[found.places])
        return scores

    def _with_calls(self, scores: Scores) -> Scores:
        """A request matches as well as the best of the tool calls that it led to."""
        calls = np.flatnonzero(self.history.is_call)
        np.maximum.at(scores, self.history.request[calls], scores[calls])
        return scores

    def _score_meaning(self) -> None:
        history, wanted = self.history, self.wanted[self.history.turn]
        own = likeness(self.corpus, self.query.text) * wanted
        self._by_meaning = self._with_calls(history.best(own))
        self.closeness = np.maximum(self.closeness, self._by_meaning)
        self.strength = max(self.strength, self._by_meaning.max())
        if self.query.before:
            before = likeness(self.corpus, self.query.before) * wanted
            by_words = 0 if self.context_closeness is None else self.context_closeness
            self.context_closeness = np.maximum(by_words, history.best(before) * self._leans)
            own = own + _CONTEXT * before
        self.meaning = scaled(own)
        self.turn_meaning = self._with_calls(history.best(self.meaning))

    def is_like_small_talk(self) -> bool:
        """Whether a short remark is small talk in a language that we do not know.

        This user's past tells: its words are common there, or were said in passing. That is
        in a few words by themselves, at the end of a conversation, or to begin several sentences.
        """
        if not self.query.is_remark:
            return False
        history = self.history
        # A model finds any few words alike, so only a longer passage is a sign of a subject.
        if self.meaning is not None and (
            self._by_meaning.max() >= 2 * CLOSE
            and history.passages["size"][self.meaning.argmax()] > _LAST_WORDS
        ):
            return False
        in_passing = history.passages["may_be_thanks"][history.first] | (
            history.closes & (history.previous != NONE) & (history.size <= _LAST_WORDS)
        )
        heard, is_brief = self.wanted, self.query.may_be_thanks
        if is_brief:
            # Replies are wordy enough to hold any greeting, and so is a pasted message.
            heard = heard & history.by_person & ~history.quotes
        keys = keys_of(filter(talk.may_name_a_subject, self.sought))
        for alike, key in product([False] if is_brief else [False, True], keys):
            places = self.corpus.counts(key[None], alike=alike)[1]
            places = places[heard[history.turn[places]]]
            if len(places) <= max(_FEW, _RARE * len(history)):
                others = places[~in_passing[history.turn[places]]].tolist()
                if is_brief and len(places) > 1:
                    others = [each for each in others if self.corpus.keys_at(each)[0] != key]
                if len(others) > _MOSTLY * len(places):
                    return False
        return True


def _rarest(words: Sequence[str], having: Places, most: int) -> list[str]:
    """Those that the corpus has in some form, or as many of them as keep the work bounded."""
    order = [at for at in having.argsort(kind="stable").tolist() if having[at]][:most]
    affordable = int(having[order].cumsum().searchsorted(_MOST_ENTRIES, "right"))
    return [words[at] for at in order[: max(affordable, 1)]]
