"""The signals that rank memories. Words and meaning find them; the others only reorder them."""

from datetime import datetime

import numpy as np

from agent_memory.search import (
    Corpus,
    Matches,
    Scores,
    best_places,
    cosine,
    fuse,
    likeness,
    matches,
    scaled,
)

from ..tables.history import Flags, between
from .dates import DAY, Dates
from .query import Query
from .ranker import put_first
from .similarity import CLOSE, coverage, like_each_of

_LENGTH = 0.75
_DATE = 0.8
_DATE_DAYS = 3
_RELATIVE_DATE = 0.5
_EPISODE = 0.7
_EPISODE_DAYS = 14
_EPISODE_SEEDS = 3
_RARE = 0.2
"""A term is rare if at most one memory in five has it."""


def scores(
    corpus: Corpus,
    query: Query,
    among: Flags | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    strictness: float = 0,
) -> Scores:
    """For each memory. Only those flagged in `among`, from `since` and before `until`, score.

    With a `strictness`, from 1, only those score that are worth adding to an open thread.
    """
    times, found = corpus.derived(_times), matches([corpus], query.words)
    wanted = between(times, since, until)
    if among is not None:
        wanted &= among
    alike = likeness(corpus, query.text)
    if strictness:
        wanted &= _match_well(query, found, alike, strictness)
    if not wanted.any():
        return np.zeros(len(corpus))
    dates = Dates(query, times)
    # With the cosine, what is less alike than the usual memory still comes, in its order.
    meaning = alike + cosine(corpus, query.text)
    match = fuse(found.bm25(_LENGTH) * wanted, meaning * wanted, meaning_weight=1)
    hits = dates.hits(match > 0) & wanted
    total = match + _DATE * dates.nearness(before=_DATE_DAYS, after=_DATE_DAYS)
    total = scaled((total + _RELATIVE_DATE * dates.inside * dates.are_relative) * hits)
    # This closes part of the gap to the best hit, so that none overtakes what it resembles.
    total += _EPISODE * _same_episode(corpus, times, total) * (1 - total) * hits
    has_all = found.coverage() >= max(len(query.keywords), 1)
    return total if dates.are_relative else put_first(total, has_all)


def _match_well(query: Query, found: Matches, alike: Scores, strictness: float) -> Flags:
    if not (query.has_subject and query.has_keywords):
        return np.zeros(len(alike), np.bool_)
    count = len(query.keywords)
    by_words = coverage(found, np.ones(count), count, strictness).of_each
    closeness: Scores = np.maximum(by_words, alike / strictness**0.5)
    return closeness >= CLOSE


def _times(corpus: Corpus) -> Scores:
    return np.array(corpus.attributes, np.float64)


def _same_episode(corpus: Corpus, times: Scores, so_far: Scores) -> Scores:
    """What shares rare words with the best hits, and is from the same weeks, tells their story."""
    seeds = best_places(so_far, _EPISODE_SEEDS)
    best, places, shares = like_each_of(corpus, seeds, _RARE * len(corpus))
    closeness = np.exp(np.abs(times[places] - times[best]) / -(_EPISODE_DAYS * DAY))
    ties = np.bincount(places, so_far[best] ** 4 * closeness * shares, len(corpus))
    return np.sqrt(scaled(ties.astype(float)))
