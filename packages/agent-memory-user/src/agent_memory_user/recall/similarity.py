"""How alike two texts are, on scales that mean the same for every query."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agent_memory.search import Corpus, Matches, Scores

from ..tables.history import Places

CLOSE = 0.2
"""The closeness from which something matches well."""

_ABSENT = 0.4
"""What a keyword that no document has counts for, beside 1 for the rarest."""

_ENOUGH_KEYWORDS, _MANY_KEYWORDS = 3, 4
_LEAST_SIZE = 200
"""Added to the size of a corpus, since in a very small one every word would seem common."""


def rarity(having: Places, size: int) -> Scores:
    """From 0 to 1, for words that so many of `size` documents have."""
    shares: Scores = 1 - np.log(np.maximum(having, 1)) / np.log(size + _LEAST_SIZE)
    return shares


class Coverage(NamedTuple):
    """How much of a query the documents have. A word counts for up to 1, by its rarity."""

    of_each: Scores
    """From 0 to 1. A few rare words are enough, however long the query is."""
    strength: float
    """That of the best document, less for a long query: many words find something by chance."""
    content: float
    """How much the query says."""


def coverage(found: Matches, shares: Scores, asked: int, strictness: float = 1) -> Coverage:
    """`shares` says for how much of a keyword each in `found` stands.

    `asked` counts the keywords, with those that no document has.
    """
    size = len(found.lengths)
    having = np.bincount(found.keywords, minlength=len(shares))
    counted = shares * rarity(having, size) ** 2
    present, absent = float(counted.sum()), float(asked - shares.sum())
    whole = max(present + _ABSENT * absent, 1)
    possible = min(whole, _ENOUGH_KEYWORDS * strictness)
    covered = np.bincount(found.places, counted[found.keywords] / possible, size)
    matched = covered[found.places]
    covered[found.places] = np.minimum(matched, 1)
    strength = matched.max(initial=0) / max(whole / _MANY_KEYWORDS, 1) ** 0.5
    return Coverage(covered.astype(np.float64, copy=False), strength, present + absent)


def resemblance(
    corpus: Corpus, seeds: Sequence[Places], most: float
) -> tuple[Places, Places, Scores]:
    """What shares rare words with some texts, each given as its keys.

    For each shared word: the text's number, a place, and a share of how alike the two are, from 0
    to 1. A word is rare if at most `most` documents have it.
    """
    keys = np.concatenate([np.zeros(0, np.int64), *seeds])
    rows = np.arange(len(seeds)).repeat([len(each) for each in seeds])
    order = keys.argsort(kind="stable")
    keys, rows = keys[order], rows[order]
    is_new = np.ones(len(keys), np.bool_)
    is_new[1:] = (keys[1:] != keys[:-1]) | (rows[1:] != rows[:-1])
    which, places, _ = corpus.counts(keys[is_new], most=most)
    sizes, rows = np.bincount(rows[is_new]), rows[is_new][which]
    gains = rarity(np.bincount(which)[which], len(corpus)) ** 2
    return rows, places, gains / np.sqrt(corpus.lengths[places] * sizes[rows])


def like_each_of(corpus: Corpus, seeds: Places, most: float) -> tuple[Places, Places, Scores]:
    """`resemblance` to some documents. Their places stand for their numbers."""
    rows, places, shares = resemblance(corpus, list(map(corpus.keys_at, seeds.tolist())), most)
    other = places != seeds[rows]
    return seeds[rows][other], places[other], shares[other]
