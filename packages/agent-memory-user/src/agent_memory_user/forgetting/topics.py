"""Whether a sentence says what another text says. It compares the terms that search uses."""

import re
from typing import NamedTuple

from ..language import Languages
from ..language.text import spans
from .words import Words, of

_INNER_WORD = re.compile(r"(?<=[\w,] )\w+|\d+")
_LONG = 7
"""The letters of a stem that two texts seldom share by chance."""

_MOST_CHARACTERS = 2000


def terms(text: str) -> frozenset[str]:
    from agent_memory import search  # It imports NumPy.

    return frozenset(search.terms(text))


class Sentence(NamedTuple):
    start: int
    stop: int
    text: str
    terms: frozenset[str]


def sentences_of(text: str) -> list[Sentence]:
    return [Sentence(a, b, text[a:b], terms(text[a:b])) for a, b in spans(text)]


def telling(text: str, words: Words) -> frozenset[str]:
    """The terms of a text that are not common words."""
    from agent_memory import search

    # `keywords` keeps common words if there is no other, so it is given one.
    found = set(search.keywords([*search.terms(text), "-"])) - {"-"} - words.common
    unspaced = {term: own for term in found if (own := search.characters(term))}
    pairs = {term for term, own in unspaced.items() if len(set(own)) == 2}
    halves = {half for term in pairs for half in unspaced[term]}
    singles = {term for term, own in unspaced.items() if len(own) == 1} - halves
    spaced = {term for term in found - unspaced.keys() if len(term) > 1 or term.isdigit()}
    return frozenset(pairs | singles | spaced)


def _stands_out(word: str) -> bool:
    return word[0].isupper() or (len(word) > 2 and any(map(str.isdigit, word)))


class Topic:
    """What a memory or a sentence says. Its tests run from the strictest to the loosest.

    Attributes:
        key: The terms that set it apart: "Lyon" in "I live in Lyon".
        whole: Those, and the words in which it is put: "live".
        rare: Those of the key that are names, numbers or long words.
        is_telling: Whether it is more than the "OK" that any conversation has.
    """

    def __init__(self, text: str, words: Words) -> None:
        text, self._words = text[:_MOST_CHARACTERS], words
        self.key = telling(words.framing.sub(" ", text), words) or telling(text, words)
        self.whole = self.key | telling(" ".join(words.framing.findall(text)), words)
        names = terms(" ".join(filter(_stands_out, _INNER_WORD.findall(text))))
        self.rare = frozenset(term for term in self.key if term in names or len(term) >= _LONG)
        self.is_telling = bool(self.rare or len(self.key) > 2 or words.personal.search(text))

    @property
    def half(self) -> int:
        return max((len(self.key) + 1) // 2, min(len(self.key), 2))

    def is_stated_by(self, sentence: Sentence) -> bool:
        """Enough anywhere: it says the same, if only of the speaker or the hearer."""
        return bool(self.key and self.key <= sentence.terms) and (
            self.whole <= sentence.terms or bool(self._words.personal.search(sentence.text))
        )

    def is_repeated_by(self, sentence: Sentence, known: frozenset[str] = frozenset()) -> bool:
        """Enough for a reply whose model was shown it. Terms that it was `known` anyway are not."""
        shared = self.key & sentence.terms
        return bool(shared - known) and (
            len(shared) >= self.half or bool(self.rare & shared - known)
        )

    def is_half_told_by(self, sentence: Sentence) -> bool:
        """Enough for a turn from which the extractor might learn it again."""
        return 0 < len(self.key) <= 2 * len(self.key & sentence.terms)

    def is_touched_by(self, sentence: Sentence) -> bool:
        """Enough for the turn in which it was said, and for the reply to that turn."""
        return not self.key.isdisjoint(sentence.terms)


def same_subject(text: str, other: str, languages: Languages) -> bool:
    """Whether `other` speaks of what `text` says."""
    return not Topic(text, of(languages)).key.isdisjoint(terms(other))
