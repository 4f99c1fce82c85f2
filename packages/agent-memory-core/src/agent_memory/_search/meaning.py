"""Scores by meaning."""

import functools
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .._logging import get_logger
from .corpus import Corpus, Scores
from .embedder import same_model
from .segments import Numbers
from .text import Text

log = get_logger("agent_memory")

Vector = NDArray[np.float32]

_SAMPLE = 256
_FEW = 20
"""What so few documents have in common may be their subject, so only half of it is discounted."""

_DAMPING = 0.8
"""A little of the main axis stays, since it may part two subjects rather than two styles."""

_STEPS = 10
_LEAST_RANGE = 0.02


def cosine(corpus: Corpus, query: Text) -> Scores:
    """The likeness in meaning; 0 for a document with no vector, or with another model's."""
    scores = np.zeros(len(corpus))
    for _, places, matrix, vector in _comparable(corpus, query):
        scores[places] = _products(matrix, vector)
    return scores


def likeness(corpus: Corpus, query: Text) -> Scores:
    """From 0, for the usual document of the corpus, to 1, on the same scale for every model.

    A cosine also rewards a shared language or style. Here, what sets the query apart counts.
    """
    scores = np.zeros(len(corpus))
    for embedder, places, matrix, vector in _comparable(corpus, query):
        background = corpus.derived(_backgrounds)[embedder]
        distinct = background.taken_from(vector)
        usual, best = distinct @ background.mean, distinct @ vector
        above = (_products(matrix, distinct) - usual) / max(best - usual, _LEAST_RANGE)
        scores[places] = above * (_products(matrix, vector) > 0)  # Being unusual is not enough.
    return scores.clip(0, 1)


class _Background(NamedTuple):
    """What the vectors of a corpus have, whatever their subjects.

    Attributes:
        axis: The direction in which they differ most. It mostly tells one style from another.
        weight: How far these are relied on, from 0 to 1.
    """

    mean: Vector
    axis: Vector
    weight: float

    @classmethod
    def of(cls, sample: Vector) -> Self:
        spread = sample - sample.mean(axis=0)
        axis = spread[0]
        for _ in range(_STEPS):
            axis = np.einsum("rd,r->d", spread, _products(spread, axis))
            axis /= np.linalg.norm(axis) or 1
        # A lone document would be the usual one, hence the one more in the divisor.
        return cls(sample.sum(axis=0) / (len(sample) + 1), axis, len(sample) / (len(sample) + _FEW))

    def taken_from(self, vector: Vector) -> Vector:
        rest = vector - self.weight * self.mean
        distinct: Vector = rest - self.weight * _DAMPING * (rest @ self.axis) * self.axis
        return distinct


def _backgrounds(corpus: Corpus) -> dict[bytes, _Background]:
    """For each fingerprint. One model may have several, which then share their background."""
    groups = [(embedder, matrix) for embedder, _, matrix in corpus.vectors()]
    found: dict[bytes, _Background] = {}
    for embedder, _ in groups:
        if embedder not in found:
            names, matrices = zip(*(x for x in groups if same_model(x[0], embedder)), strict=True)
            found |= dict.fromkeys(names, _Background.of(_sample(matrices)))
    return found


def _sample(matrices: Sequence[Vector]) -> Vector:
    """Rows at equal distances, however they are parted among the matrices."""
    *firsts, size = accumulate(map(len, matrices), initial=0)
    step = (size // _SAMPLE) | 1  # An even step might meet only one of two speakers.
    return np.concatenate(
        [each[-first % step :: step] for first, each in zip(firsts, matrices, strict=True)]
    )


def _comparable(corpus: Corpus, query: Text) -> Iterator[tuple[bytes, Numbers, Vector, Vector]]:
    """The groups of `Corpus.vectors`, each with the query's vector from the same model."""
    vectors = {each.embedder: each.vector for each in (query, *query.others) if each.vector}
    for embedder, places, matrix in corpus.vectors() if vectors else ():
        if alike := [vector for model, vector in vectors.items() if same_model(embedder, model)]:
            yield embedder, places, matrix, np.frombuffer(alike[0], "<f4")
        else:
            _warn_of_change(embedder, query.embedder)


def _products(matrix: Vector, vector: Vector) -> Vector:
    """Row by row: in one product, the rounding would depend on a row's neighbours."""
    products: Vector = (matrix[:, None, :] @ vector)[:, 0]
    return products


@functools.lru_cache(maxsize=64)
def _warn_of_change(stored: bytes, current: bytes) -> None:
    log.warning("embedder_changed", effect="older items match by words", fix="agent-memory reindex")
