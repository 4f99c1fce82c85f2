"""The parts of the ranker, for a plugin that adds signals of its own. This imports NumPy."""

from ._search.corpus import Corpus, Scores
from ._search.index import Documents
from ._search.meaning import cosine, likeness
from ._search.scoring import Matches, best_first, best_places, fuse, matches, scaled
from ._search.segments import keys_of
from ._search.terms import characters, keywords, terms

__all__ = [
    "Corpus",
    "Documents",
    "Matches",
    "Scores",
    "best_first",
    "best_places",
    "characters",
    "cosine",
    "fuse",
    "keys_of",
    "keywords",
    "likeness",
    "matches",
    "scaled",
    "terms",
]
