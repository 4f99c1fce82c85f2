"""How likely each passage is to be needed.

There are several reasons to need one: it may answer the message, or tell of the user something
that the reply should honour. Each reason has a weight for each signal, and their chances are added.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from agent_memory.search import Corpus, Scores, scaled

from ..tables.history import Flags, History, Places
from . import signals, weights
from .match import Match
from .signals import Named, Signals

Table = Mapping[str, tuple[float, ...]]
ByReason = NDArray[np.float32]
"""A row for each reason."""

_BARE_QUESTION = 0.5
_BY_THE_NAMED = 2.5
"""A search that names a person is after their own words, more than a prompt is."""

_IN_THOSE_DAYS = 0.5


def chances(match: Match) -> Scores:
    """For each passage, on a scale of its own. It is 0 outside the turns that are wanted."""
    turn = match.history.turn
    return _chances(match, signals.of_the_match(match), turn, slice(None)) * match.wanted[turn]


def _chances(match: Match, matching: Signals, turn: Places, places: Places | slice) -> Scores:
    table, of_the_text = weights.BY_WORDS, _by_words
    if match.meaning is not None:
        table, of_the_text = weights.WITH_MEANING, _with_meaning
    by_reason = _weighed(matching, table, turn)
    by_reason += match.corpus.derived(of_the_text)[:, places]
    total: Scores = np.exp(by_reason, out=by_reason).sum(axis=0).astype(np.float64)
    return total


def _by_words(corpus: Corpus) -> ByReason:
    return _of_the_text(corpus, weights.BY_WORDS)


def _with_meaning(corpus: Corpus) -> ByReason:
    return _of_the_text(corpus, weights.WITH_MEANING)


def _of_the_text(corpus: Corpus, table: Table) -> ByReason:
    history = corpus.derived(History)
    return _weighed(signals.of_the_text(history, corpus.lengths), table, history.turn)


def _weighed(given: Signals, table: Table, turn: Places) -> ByReason:
    """`turn` says for each passage where its turn is in `given`."""

    def summed(some: Named) -> ByReason:
        factors = np.array([table[name] for name in some], np.float32)
        # Not `@`, which for a long history starts threads that keep the other cores busy.
        total: ByReason = np.einsum("sr,sp->rp", factors, np.array([*some.values()], np.float32))
        return total

    by_passage = summed(given.of_turns).take(turn, axis=1)
    by_passage += summed(given.of_passages)
    return by_passage


def turn_scores(match: Match) -> Scores:
    """For a search: only turns at or beside a match have a score."""
    hits = match.near_words()
    if match.meaning is not None:
        hits |= match.turn_meaning > 0
    if hits.any() and match.query.asks and not match.dates.are_relative:
        # Nobody says "on 4 December I did", but "yesterday I went".
        hits |= match.near_the_date >= _IN_THOSE_DAYS
    history, hits = match.history, match.dates.hits(hits) & match.wanted
    turns, places = np.flatnonzero(hits), np.flatnonzero(hits[history.turn])
    turn = turns.searchsorted(history.turn[places])
    found = _chances(match, signals.of_the_match(match).only(places, turns), turn, places)
    found *= np.where(history.passages["only_asks"][places], _BARE_QUESTION, 1)
    best, scores = np.zeros(len(turns)), np.zeros(len(history))
    np.maximum.at(best, turn, found)
    # A long reply has the words of many queries, and seldom what people look for.
    total = np.bincount(turn, found, len(turns))
    scores[turns] = np.where(history.by_person[turns], total, best / np.bincount(turn))
    scores[match.by_named] *= _BY_THE_NAMED
    if match.query.is_keywords:
        # What is wanted is where they were said.
        return put_first(scores, match.keywords_held == max(match.keywords_held.max(), 1))
    return scaled(scores)


def put_first(scores: Scores, chosen: Flags) -> Scores:
    """Raise the chosen hits above all other hits, whatever the other signals say."""
    chosen = chosen & (scores > 0)
    return scaled(scores + chosen * scores[~chosen].max(initial=0))
