"""The signals that rank memories. Words and meaning find them; the others only reorder them."""

from datetime import datetime, tzinfo

import numpy as np

from agent_memory import Text
from agent_memory.search import Corpus, Scores, cosine, fuse, matches, scaled

from .date_score import DAY, Dates, between
from .message import read
from .order import Flags, Places, has_every_keyword, put_first

_LENGTH = 0.75
_MEANING = 0.4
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
    query: Text,
    zone: tzinfo,
    among: Flags | None,
    since: datetime | None,
    until: datetime | None,
) -> Scores:
    times, message = corpus.derived(_times), read(query)
    dates = Dates(message, times, zone)
    found = matches([corpus], message.words)
    wanted = between(times, since, until)
    if among is not None:
        wanted &= among
    match = fuse(found.bm25(_LENGTH) * wanted, cosine(corpus, query) * wanted, _MEANING)
    hits = dates.hits(match > 0) & wanted
    total = match + _DATE * dates.nearness(before=_DATE_DAYS, after=_DATE_DAYS)
    total = scaled((total + _RELATIVE_DATE * dates.inside * dates.are_relative) * hits)
    # This closes part of the gap to the best hit, so that none overtakes what it resembles.
    total += _EPISODE * _same_episode(corpus, times, total) * (1 - total) * hits
    return total if dates.are_relative else put_first(total, has_every_keyword(found, query))


def _times(corpus: Corpus) -> Scores:
    return np.array(corpus.attributes, np.float64)


def _same_episode(corpus: Corpus, times: Scores, so_far: Scores) -> Scores:
    """What shares rare words with the best hits, and is from the same weeks, tells their story."""
    seeds = np.argsort(so_far, kind="stable")[-_EPISODE_SEEDS:]
    closeness = np.exp(np.abs(times - times[seeds, None]) / -(_EPISODE_DAYS * DAY))
    ties = so_far[seeds, None] ** 4 * closeness * _resemblance(corpus, seeds)
    return np.sqrt(scaled(ties.sum(axis=0)))


def _resemblance(corpus: Corpus, seeds: Places) -> Scores:
    """A row for each seed."""
    size = len(corpus)
    pairs = {
        (row, key)
        for row, seed in enumerate(seeds.tolist())
        for key in corpus.keys_between(seed, seed + 1)[0].tolist()
    }
    rows, keys = np.array(list(pairs), np.int64).reshape(-1, 2).T
    having = corpus.frequency(keys)
    rare = having <= _RARE * size
    which, sharing, counts = corpus.counts(keys[rare])
    # Whole numbers add up alike in any order, and the order of keys differs between processes.
    weights = np.rint(np.log2(size / having[rare])) ** 2
    cells = rows[rare][which] * size + sharing
    shared = np.bincount(cells, weights[which] * counts, len(seeds) * size).reshape(-1, size)
    shared[np.arange(len(seeds)), seeds] = 0
    lengths = corpus.lengths * corpus.lengths[seeds, None]
    resemblance: Scores = shared / np.sqrt(np.maximum(lengths, 1))
    return resemblance
