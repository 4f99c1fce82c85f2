"""Which sentences of a long turn bear on a query."""

from collections import Counter
from collections.abc import Sequence

from agent_memory import Text
from agent_memory.search import keywords, terms

from .message import read
from .synonyms import SYNONYMS

_OPENING = 0.5
_AFTER_A_MATCH = 0.4
"""Beside 1 for the best match. What follows a heading or a claim is often its substance."""


def best_first(sentences: Sequence[str], query: Text) -> list[int]:
    sought = {
        term
        for word in keywords(read(query).words_said.terms)
        for term in (word, *SYNONYMS.get(word, ()))
    }
    found = [sorted(sought.intersection(terms(sentence))) for sentence in sentences]
    having = Counter(term for own in found for term in own)
    matches = [sum(having[term] ** -0.5 for term in own) for own in found]
    best = max(matches, default=0) or 1
    scores = [
        (match + _AFTER_A_MATCH * before) / best + _OPENING / (1 + at)
        for at, (match, before) in enumerate(zip(matches, [0, *matches], strict=False))
    ]
    return sorted(range(len(scores)), key=scores.__getitem__, reverse=True)
