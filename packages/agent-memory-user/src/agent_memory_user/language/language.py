"""One language, and the set of those that are installed."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from .dates import DateWords
from .grammar import Grammar
from .privacy import PrivacyWords
from .talk import TalkWords

_SAMPLE = 200


@dataclass(frozen=True, eq=False)
class Language:
    """What user memory knows of one language. Memory works without any part of it.

    Attributes:
        code: Its tag with no region, such as `en`.
        words_in: How many words of a text seem to be in this language.
        grammar: The rules that learn from a message.
        privacy: How people ask to be forgotten, and what they call their secrets.
        dates: How people name a day.
        common_words: Words that say nothing of what a text is about.
        headings: Our own words in the prompt and the report, by their English.
        talk: How people ask, and what they say that tells nothing.
    """

    code: str
    words_in: Callable[[str], int]
    grammar: Grammar | None = None
    privacy: PrivacyWords | None = None
    dates: DateWords | None = None
    common_words: frozenset[str] = frozenset()
    headings: Mapping[str, str] = field(default_factory=dict)
    talk: TalkWords | None = None


class Languages:
    """Of two with the same code, the first counts."""

    def __init__(self, languages: Iterable[Language]) -> None:
        self._by_code: dict[str, Language] = {}
        for language in languages:
            self._by_code.setdefault(language.code, language)
        self.grammars = tuple(each.grammar for each in self if each.grammar)
        self.talks = tuple(each.talk for each in self if each.talk)
        self.common_words = frozenset[str]().union(*(each.common_words for each in self))

    def __iter__(self) -> Iterator[Language]:
        return iter(self._by_code.values())

    def named(self, tag: str) -> Language | None:
        """The language of a tag such as `zh-CN`, if it is installed."""
        return self._by_code.get(tag.partition("-")[0])

    def of(self, texts: Iterable[str]) -> Language | None:
        """The language that most words of these texts are in, if any is known."""
        sample = " ".join(text[:_SAMPLE] for text in texts)
        counts = {language: language.words_in(sample) for language in self}
        return max(counts, key=counts.__getitem__) if any(counts.values()) else None
