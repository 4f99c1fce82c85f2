"""From scores to the order of results."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agent_memory import Text
from agent_memory.search import Corpus, Matches, Scores, best_first, keywords, scaled

Flags = NDArray[np.bool_]
Places = NDArray[np.integer[Any]]


def has_every_keyword(found: Matches, query: Text) -> Flags:
    return found.coverage() >= max(len(keywords(query.terms)), 1)


def put_first(scores: Scores, chosen: Flags) -> Scores:
    """Raise the chosen hits above all other hits, whatever the other signals say."""
    raised, total = np.flatnonzero(chosen & (scores > 0)), scores.copy()
    total[raised] = 0
    total[raised] = scores[raised] + total.max(initial=0)
    return scaled(total)


def hits(corpus: Corpus, scores: Scores) -> Iterator[tuple[Any, float]]:
    return ((corpus.ids[place], score) for place, score in best_first(scores))
