"""How likely each passage is to be needed.

There are several reasons to need one: it may answer the message, or tell of the user something
that the reply should honour. Each reason has a weight for each signal, and their chances are added.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from agent_memory.search import Corpus, Scores, scaled

from ..tables.history import Flags, History, Places
from . import signals, weights
from .match import Match
from .signals import Signals

Table = Mapping[str, tuple[float, ...]]
ByReason = NDArray[np.float32]
"""A row for each reason."""

LINE_TOKENS = 6
"""What a quotation costs beyond its text."""

_BARE_QUESTION = 0.5
_BY_THE_NAMED = 2.5
"""A search that names a person is after their own words, more than a prompt is."""

_FEW_KEYWORDS = 7
"""Of more, a long turn has most by chance, so only one with all of them stands out."""

_IN_THOSE_DAYS = 0.5
_PAGE = 8_192
"""The signals of so many passages are held at once."""


def chances(match: Match, places: Places) -> Scores:
    """For each of these passages, on a scale of its own."""
    of_the_text = prior(match)
    by_reason = _weighed(signals.of_the_match(match, places), of_the_text.table)
    by_reason += of_the_text.by_reason.take(places, axis=1)
    total: Scores = np.exp(by_reason, out=by_reason).sum(axis=0).astype(np.float64)
    return total


class Prior:
    """What the text alone says, whatever the message.

    Attributes:
        by_reason: For each passage, the logarithms of its chances.
        worth: For each passage, its chance for each of its tokens.
        usual: The sizes that its turns were compared with.
    """

    def __init__(self, corpus: Corpus, table: Table, earlier: Prior | None = None) -> None:
        self.table, history = table, corpus.derived(History)
        self.usual: list[float] = history.usual_log_size.tolist()
        earlier = earlier if earlier and earlier.usual == self.usual else None
        known = earlier.by_reason.shape[1] if earlier else 0
        has_grown = np.zeros(len(history.session_numbers), np.bool_)
        has_grown[history.session[history.turn[known:]]] = True
        changed = np.flatnonzero(has_grown.take(history.session).take(history.turn))
        self.by_reason: ByReason = np.empty((len(table["always"]), len(corpus)), np.float32)
        self.worth = np.empty(len(corpus), np.float32)
        if earlier:
            self.by_reason[:, :known], self.worth[:known] = earlier.by_reason, earlier.worth
        for start in range(0, len(changed), _PAGE):
            places = changed[start : start + _PAGE]
            own = _weighed(signals.of_the_text(history, corpus.lengths, places), table)
            costs = history.passages["tokens"][places] + np.float32(LINE_TOKENS)
            self.by_reason[:, places], self.worth[places] = own, np.exp(own).sum(axis=0) / costs

    def extended(self, corpus: Corpus, start: int) -> Prior:
        """Only the sessions that have grown are weighed anew."""
        return Prior(corpus, self.table, self)


def prior(match: Match) -> Prior:
    return match.corpus.derived(_by_words if match.meaning is None else _with_meaning)


def _by_words(corpus: Corpus) -> Prior:
    return Prior(corpus, weights.BY_WORDS)


def _with_meaning(corpus: Corpus) -> Prior:
    return Prior(corpus, weights.WITH_MEANING)


def _weighed(given: Signals, table: Table) -> ByReason:
    factors = np.array([table[name] for name in given], np.float32)
    # Not `@`, which for a long history starts threads that keep the other cores busy.
    total: ByReason = np.einsum("sr,sp->rp", factors, np.array([*given.values()], np.float32))
    return total


def turn_scores(match: Match) -> Scores:
    """For a search: only turns at or beside a match have a score."""
    hits = match.history.around(np.flatnonzero(match.keywords_held > 0), 2)
    if match.meaning is not None:
        hits |= match.turn_meaning > 0
    if hits.any() and match.query.asks and not match.dates.are_relative:
        # Nobody says "on 4 December I did", but "yesterday I went".
        hits |= match.near_the_date >= _IN_THOSE_DAYS
    history, hits = match.history, match.dates.hits(hits) & match.wanted
    turns, places = np.flatnonzero(hits), np.flatnonzero(hits[history.turn])
    turn = turns.searchsorted(history.turn[places])
    found = chances(match, places)
    found *= np.where(history.passages["only_asks"][places], _BARE_QUESTION, 1)
    best, scores = np.zeros(len(turns)), np.zeros(len(history))
    np.maximum.at(best, turn, found)
    # A long reply has the words of many queries, and seldom what people look for.
    total = np.bincount(turn, found, len(turns))
    scores[turns] = np.where(history.by_person[turns], total, best / np.bincount(turn))
    scores[turns[match.by_named(turns)]] *= _BY_THE_NAMED
    if match.query.is_keywords:
        # What is wanted is where they were said.
        is_short = len(match.query.keywords) <= _FEW_KEYWORDS
        enough = match.keywords_held.max() if is_short else len(match.sought)
        return put_first(scores, match.keywords_held >= max(enough, 1))
    return scaled(scores)


def put_first(scores: Scores, chosen: Flags) -> Scores:
    """Raise the chosen hits above all other hits, whatever the other signals say."""
    chosen = chosen & (scores > 0)
    return scaled(scores + chosen * scores[~chosen].max(initial=0))
