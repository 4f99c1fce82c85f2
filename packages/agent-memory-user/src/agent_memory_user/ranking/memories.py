"""The signals that rank memories. Words and meaning find them; the others only reorder them."""

from datetime import tzinfo

import numpy as np

from agent_memory import Text
from agent_memory.search import Corpus, Scores, cosine, fuse, matches, scaled

from .date_score import DAY, nearness
from .dates import periods
from .order import has_every_keyword, put_first

_LENGTH = 0.75
_MEANING = 0.4
_DATE = 0.8
_DATE_DAYS = 3
_EPISODE = 0.7
_EPISODE_DAYS = 14
_EPISODE_SEEDS = 3
_RARE = 0.2
"""A term is rare if it is used at most once for every five memories."""


def scores(corpus: Corpus, query: Text, zone: tzinfo) -> Scores:
    times = corpus.derived(_times)
    found = matches([corpus], query)
    match = fuse(found.bm25(_LENGTH), cosine(corpus, query), _MEANING)
    date = nearness(times, periods(query.text), zone, before=_DATE_DAYS, after=_DATE_DAYS)
    total = scaled((match + _DATE * date) * (match > 0))
    # This closes part of the gap to the best hit, so that none overtakes what it resembles.
    total += _EPISODE * _same_episode(corpus, times, total) * (1 - total) * (match > 0)
    return put_first(total, has_every_keyword(found, query))


def _times(corpus: Corpus) -> Scores:
    return np.array(corpus.attributes, np.float64)


def _same_episode(corpus: Corpus, times: Scores, so_far: Scores) -> Scores:
    """What shares rare words with the best hits, and is from the same weeks, tells their story."""
    ties = np.zeros(len(corpus))
    for seed in np.argsort(so_far, kind="stable")[-_EPISODE_SEEDS:]:
        if so_far[seed]:
            closeness = np.exp(-np.abs(times - times[seed]) / (_EPISODE_DAYS * DAY))
            ties += so_far[seed] ** 4 * closeness * _resemblance(corpus, seed)
    return np.sqrt(scaled(ties))


def _resemblance(corpus: Corpus, seed: int) -> Scores:
    keys, places = corpus.postings
    own = keys[np.flatnonzero(places == seed)]
    counts = keys.searchsorted(own, "right") - keys.searchsorted(own)
    rare = (counts <= _RARE * len(corpus)) & (np.diff(own, prepend=own[:1] - 1) != 0)
    which, sharing = corpus.uses(own[rare])
    # Whole numbers add up alike in any order, and the order of keys differs between processes.
    weights = np.rint(np.log2(len(corpus) / counts[rare])) ** 2
    shared = np.bincount(sharing, weights.take(which), len(corpus))
    shared[seed] = 0
    resemblance: Scores = shared / np.sqrt(np.maximum(corpus.lengths * corpus.lengths[seed], 1))
    return resemblance
