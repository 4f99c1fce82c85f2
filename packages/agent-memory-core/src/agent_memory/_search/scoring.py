"""Scores by words and by meaning, and their fusion."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .._logging import get_logger
from .corpus import Corpus, Numbers, Scores, keys_of
from .embedder import same_model
from .text import Text
from .words import is_one_word, keywords

log = get_logger("agent_memory")

_SATURATION = 1.5


@dataclass(frozen=True)
class Matches:
    """The uses of a query's keywords. A ranker may move or weigh them before it scores them."""

    keywords: Numbers
    """Which keyword each use is of."""
    places: Numbers
    """The document that each use counts for."""
    weights: Scores
    """How much each use counts."""
    lengths: Scores
    """Of every document, matched or not."""

    def bm25(self, length_weight: float = 0.5) -> Scores:
        """Each document's BM25. With a `length_weight` of 0, a long one loses nothing."""
        size = len(self.lengths)
        if not len(self.places):
            return np.zeros(size)
        keywords, places, counts = self._counted()
        having = np.bincount(keywords, np.minimum(counts, 1))
        rarity = np.log(1 + (size - having + 0.5) / (having + 0.5))
        damping = 1 - length_weight + length_weight * self.lengths[places] / self.lengths.mean()
        gains = rarity[keywords] * counts / (counts + _SATURATION * damping)
        return np.bincount(places, gains, size).astype(np.float64)

    def coverage(self) -> Numbers:
        """How many of the keywords each document has."""
        return np.bincount(self._counted()[1], minlength=len(self.lengths))

    def _counted(self) -> tuple[Numbers, Numbers, Scores]:
        pairs = self.keywords * len(self.lengths) + self.places
        distinct, which = np.unique(pairs, return_inverse=True)
        keywords, places = np.divmod(distinct, len(self.lengths))
        return keywords, places, np.bincount(which, self.weights).astype(np.float64)


def matches(corpora: Sequence[Corpus], query: Text) -> Matches:
    """Where the query's keywords are, in the documents of all `corpora` in turn."""
    wanted = keywords(query.terms)
    keys = keys_of(wanted)
    uses = [corpus.uses(keys) for corpus in corpora]
    starts = itertools.accumulate(map(len, corpora), initial=0)
    which = np.concatenate([which for which, _ in uses])
    places = np.concatenate([own + start for (_, own), start in zip(uses, starts, strict=False)])
    lengths = np.concatenate([corpus.lengths for corpus in corpora])
    found = Matches(which, places, np.ones(len(places)), lengths)
    return _as_one_word(found, wanted) if is_one_word(query.terms) else found


def _as_one_word(found: Matches, wanted: Sequence[str]) -> Matches:
    """咖喱 shares a character with 咖啡, but is another word. Yet 喝绿茶 may stand for 喝茶."""
    is_pair = np.array([len(term) == 2 for term in wanted])
    if len(paired := found.places[is_pair[found.keywords]]):
        keep = np.isin(found.places, paired)
    else:
        keep = found.coverage()[found.places] == np.count_nonzero(~is_pair)
    return Matches(found.keywords[keep], found.places[keep], found.weights[keep], found.lengths)


def cosine(corpus: Corpus, query: Text) -> Scores:
    """The likeness in meaning; 0 for a document with no vector, or with another model's."""
    scores = np.zeros(len(corpus))
    if query.vector is not None:
        vector = np.frombuffer(query.vector, "<f4")
        for embedder, (places, matrix) in corpus._vectors.items():
            if same_model(embedder, query.embedder):
                scores[places] = matrix @ vector
            else:
                _warn_of_change(embedder, query.embedder)
    return scores


@functools.lru_cache(maxsize=64)
def _warn_of_change(stored: bytes, current: bytes) -> None:
    log.warning(
        "embedder_changed", effect="older items match by words", mend="agent-memory reindex"
    )


def scaled(scores: Scores) -> Scores:
    """Scores from 0 to 1, as shares of the best."""
    positive = np.maximum(scores, 0)
    return positive / positive.max() if positive.any() else positive


def fuse(words: Scores, meaning: Scores, meaning_weight: float = 0.5) -> Scores:
    """Add the two, each scaled to its best hit. Fusing ranks instead is worse than words alone."""
    return scaled(scaled(words) + meaning_weight * scaled(meaning))


def best_first(scores: Scores) -> Iterator[tuple[int, float]]:
    """The place and score of each document that scored. Of equals, the later comes first."""
    places = np.flatnonzero(scores > 0)[::-1]
    for place in places[np.argsort(-scores[places], kind="stable")]:
        yield int(place), float(scores[place])


def rank(corpora: Sequence[Corpus], query: Text) -> Iterator[tuple[int, int, float]]:
    """Which corpus, the place in it and the fused score of each hit, best first."""
    if not corpora:
        return
    meaning = np.concatenate([cosine(corpus, query) for corpus in corpora])
    starts = np.cumsum([0, *map(len, corpora)])
    for place, score in best_first(fuse(matches(corpora, query).bm25(), meaning)):
        which = int(starts.searchsorted(place, "right")) - 1
        yield which, place - int(starts[which]), score
