"""Scores by words and by meaning, and their fusion."""

import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from .._logging import get_logger
from .corpus import Corpus, Scores
from .embedder import same_model
from .text import Text
from .words import keywords, parts_of_one_word

log = get_logger("agent_memory")

_SATURATION = 1.2


def bm25(corpora: Sequence[Corpus], query: Text, *, length_weight: float = 0.5) -> Scores:
    """BM25 of the documents of all `corpora` in turn, with statistics over just those."""

    def frequencies(term: str) -> Scores:
        return np.concatenate([corpus.frequencies(term) for corpus in corpora])

    lengths = np.concatenate([corpus.lengths for corpus in corpora])
    scores = np.zeros(len(lengths))
    if not lengths.any():
        return scores
    damping = _SATURATION * (1 - length_weight + length_weight * lengths / lengths.mean())
    for term in keywords(query.terms):
        counts = frequencies(term)
        if having := np.count_nonzero(counts):
            rarity = math.log(1 + (len(lengths) - having + 0.5) / (having + 0.5))
            scores += rarity * counts / (counts + damping)
    if parts := parts_of_one_word(query.terms):
        # 咖喱 shares a character with 咖啡, but it is another word.
        characters, pairs = (np.array([frequencies(term) for term in part]) for part in parts)
        scores *= characters.all(axis=0) | pairs.any(axis=0)
    return scores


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
    for place, score in best_first(fuse(bm25(corpora, query), meaning)):
        which = int(starts.searchsorted(place, "right")) - 1
        yield which, place - int(starts[which]), score
