"""The subject that a request names, as in "forget my brother", and how to tell its sentences."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from ..language.text import narrowed
from .clauses import Clause, Reader
from .lexicon import is_unspaced, phrases
from .topics import Sentence, Topic, terms
from .words import Words

_SHORTEST_ROOT = 5


class Subject(NamedTuple):
    terms: frozenset[str]
    at_least: int
    phrase: str = ""

    def is_in(self, sentence: Sentence) -> bool:
        has_terms = len(self.terms & sentence.terms) >= self.at_least > 0
        return has_terms and self.phrase in narrowed(sentence.text).lower()


Readings = Sequence[Sequence[Subject]]
"""From the narrowest to the widest. The first by which anything was said counts."""


class Named(NamedTuple):
    readings: Readings = ()
    is_vague: bool = False
    """Whether it stands for what was just told, as "my diagnosis" does."""


def named(text: str, reader: Reader, words: Words, what: Clause) -> Named:
    """The subject that these words of the text name."""
    if not (own := what.find("[CONTENT] (?: .* [CONTENT] )?").words):
        return Named()
    name = text[own[0].start : own[-1].stop]
    topic, plain = Topic(name, words), reader.lexicon.plain(name)
    count = len(topic.key)
    wanted = (topic.whole, len(topic.whole)), (topic.key, count), (topic.key, (count + 1) // 2)
    readings = [[Subject(*each)] for each in wanted]
    if kinds := [told for names, told in reader.words.kinds.items() if plain in phrases(names)]:
        telling = [Subject(terms(x), len(terms(x)), x) for x in phrases(" ".join(kinds))]
        return Named([telling, *readings[:1]], is_vague="" in kinds)
    return Named([*readings, _other_forms(plain, topic, reader)])


def _other_forms(name: str, topic: Topic, reader: Reader) -> list[Subject]:
    """A word with other endings or, with no spaces, its first two characters or most of them."""
    if is_unspaced(name):
        characters = frozenset("".join(topic.key))
        most = max(2, (2 * len(characters) + 2) // 3)
        return [Subject(characters, most), Subject(topic.key & {name[:2]}, 1)]
    roots = [name[:end] for end in range(max(len(name) - 3, _SHORTEST_ROOT), len(name))]
    forms = map("".join, product(roots * name.isalpha(), reader.words.endings))
    return [Subject(terms(" ".join(forms)), 1)]
