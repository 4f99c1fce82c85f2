"""Scores by words, and their fusion with those by meaning."""

import itertools
from collections.abc import Iterator, Sequence
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .corpus import Corpus, Scores
from .meaning import cosine
from .segments import Numbers, keys_of
from .terms import characters, is_one_word, keywords
from .text import Text

_SATURATION = 1.5
_FIRST_HITS = 64
_BELOW_THE_USUAL = 0.05


class Matches:
    """Where a query's keywords are. A ranker may move or weigh the counts, and make another.

    `keywords`, `places` and `counts` say which keyword is in which document how often; the counts
    of a pair that is given twice are added, unless `distinct` promises that none is. `lengths` are
    those of all documents, matched or not.
    """

    def __init__(
        self,
        keywords: Numbers,
        places: Numbers,
        counts: Scores,
        lengths: Scores,
        *,
        distinct: bool = False,
    ) -> None:
        if not distinct:
            pairs = keywords * len(lengths) + places
            order = pairs.argsort(kind="stable")
            firsts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
            keywords, places = keywords[order[firsts]], places[order[firsts]]
            counts = np.add.reduceat(counts[order], firsts)
        self.keywords, self.places, self.counts, self.lengths = keywords, places, counts, lengths

    def bm25(self, length_weight: float = 0.5, weights: Scores | float = 1.0) -> Scores:
        """Each document's BM25. With a `length_weight` of 0, a long one loses nothing.

        `weights` says how much each keyword counts.
        """
        size = len(self.lengths)
        if not len(self.places):
            return np.zeros(size)
        having = np.bincount(self.keywords, np.minimum(self.counts, 1), np.size(weights))
        rarity = weights * np.log(1 + (size - having + 0.5) / (having + 0.5))
        relative = self.lengths[self.places] / self.lengths.mean()
        damping = _SATURATION * (1 - length_weight + length_weight * relative)
        gains = rarity[self.keywords] * self.counts / (self.counts + damping)
        return np.bincount(self.places, gains, size).astype(np.float64, copy=False)

    def coverage(self) -> Numbers:
        """How many of the keywords each document has."""
        return np.bincount(self.places, minlength=len(self.lengths))


def matches(corpora: Sequence[Corpus], query: Text) -> Matches:
    """Where the query's keywords are, in the documents of all `corpora` in turn."""
    wanted = keywords(query.terms)
    keys = keys_of(wanted)
    which, places, counts = zip(*(corpus.counts(keys) for corpus in corpora), strict=True)
    starts = itertools.accumulate(map(len, corpora), initial=0)
    found = Matches(
        np.concatenate(which),
        np.concatenate(list(map(np.add, places, starts))),
        np.concatenate(counts, dtype=np.float64),
        np.concatenate([corpus.lengths for corpus in corpora]),
        distinct=True,
    )
    return _as_one_word(found, wanted) if is_one_word(query.terms) else found


def _as_one_word(found: Matches, wanted: Sequence[str]) -> Matches:
    """咖喱 shares a character with 咖啡, but is another word. Yet 喝绿茶 may stand for 喝茶."""
    is_pair = np.array([len(characters(term)) == 2 for term in wanted])
    if len(paired := found.places[is_pair[found.keywords]]):
        keep = np.bincount(paired, minlength=len(found.lengths))[found.places] > 0
    else:
        keep = found.coverage()[found.places] == np.count_nonzero(~is_pair)
    return Matches(
        found.keywords[keep], found.places[keep], found.counts[keep], found.lengths, distinct=True
    )


def scaled(scores: Scores) -> Scores:
    """Scores from 0 to 1, as shares of the best."""
    best = scores.max(initial=0)
    shares: Scores = scores / best if best else np.zeros(len(scores))
    return np.maximum(shares, 0) if scores.min(initial=0) < 0 else shares


def fuse(words: Scores, meaning: Scores, meaning_weight: float = 0.5) -> Scores:
    """Add the two, each scaled to its best hit. Fusing ranks instead is worse than words alone.

    Meaning counts from its usual value on, since some models find all texts much alike.
    """
    if not meaning.any():
        return scaled(words)
    meaning = scaled(meaning)
    # It is rounded, so that the order of the documents does not matter.
    usual = round(meaning.sum() / (np.count_nonzero(meaning) + 1), 4)
    unusual = np.maximum(meaning - usual, 0) + _BELOW_THE_USUAL * meaning
    return scaled(scaled(words) + meaning_weight * scaled(unusual))


def best_places(scores: NDArray[np.floating[Any]], count: int) -> Numbers:
    """Those of the highest scores above 0, best first. Of equals, the later comes first."""
    # None of the best is lower than the last of a sample's best, which rules most others out.
    sample = scores[:: isqrt(len(scores) // (count + 1)) + 1]
    floor = _last_of_the_best(sample[sample > 0], count)
    places = np.flatnonzero(scores >= floor if floor else scores > 0)[::-1]
    own = scores[places]
    best = own >= _last_of_the_best(own, count)
    in_order: Numbers = places[best][np.argsort(-own[best], kind="stable")[:count]]
    return in_order


def _last_of_the_best(scores: NDArray[np.floating[Any]], count: int) -> Any:
    return np.partition(scores, -count)[-count] if len(scores) > count else 0


def best_first(scores: Scores) -> Iterator[tuple[int, float]]:
    """The place and score of each document that scored, in the order of `best_places`."""
    given, wanted = 0, _FIRST_HITS
    while True:  # Most callers stop after a few, so only those are sorted at first.
        places = best_places(scores, wanted)[given:]
        yield from zip(places.tolist(), scores[places].tolist(), strict=True)
        if (given := given + len(places)) < wanted:
            return
        wanted *= 16


def rank(corpora: Sequence[Corpus], query: Text) -> Iterator[tuple[int, int, float]]:
    """Which corpus, the place in it and the fused score of each hit, best first."""
    if not corpora:
        return
    starts = np.cumsum([0, *map(len, corpora)])
    for place, score in best_first(_fused(corpora, query)):
        which = int(starts.searchsorted(place, "right")) - 1
        yield which, place - int(starts[which]), score


def rank_range(corpus: Corpus, query: Text) -> Iterator[tuple[str, Any, float]]:
    """The scope, id and score of each hit in a range of scopes, in the order that `rank` gives."""
    order = corpus.derived(_by_scope)
    for place, score in best_first(_fused([corpus], query)[order]):
        scope, id_ = corpus.attributes[order[place]]
        yield scope, id_, score


def _fused(corpora: Sequence[Corpus], query: Text) -> Scores:
    meaning = np.concatenate([cosine(corpus, query) for corpus in corpora])
    return fuse(matches(corpora, query).bm25(), meaning, meaning_weight=1)


def _by_scope(corpus: Corpus) -> Numbers:
    """So that the order of equal hits does not depend on when this process read each of them."""
    scopes = [scope for scope, _ in corpus.attributes]
    return np.array(sorted(range(len(scopes)), key=scopes.__getitem__), np.int64)
