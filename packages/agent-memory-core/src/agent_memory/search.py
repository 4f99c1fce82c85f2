"""The parts of the ranker, for a plugin that adds signals of its own. This imports NumPy."""

from ._search.corpus import Corpus, Scores
from ._search.scoring import best_first, bm25, cosine, fuse, scaled
from ._search.words import keywords, terms

__all__ = [
    "Corpus",
    "Scores",
    "best_first",
    "bm25",
    "cosine",
    "fuse",
    "keywords",
    "scaled",
    "terms",
]
