"""Reading a text as clauses, in which each word stands for the part that it plays in a request."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

from ..language.privacy import Part, RequestWords
from ..language.text import narrowed

_UNSPACED = "\u0e00-\u0eff\u3040-\u9fff"
_WORD = re.compile(rf"[^\W{_UNSPACED}]+|\w")
_TOKEN = re.compile(
    rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+(?:'[^\W{_UNSPACED}]+)?|[,;:.!?()—–。、~\n]| - "
    rf"|(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])"
)
_CONTRACTED = re.compile(r"(?:that|it|one|he|she|here)'?s")
_LETTERS = {part.name: chr(0x100 + place) for place, part in enumerate(Part)}
_VITAL = {Part.FORGET, Part.ERASE, Part.REMEMBER, Part.YOUR_MEMORY, Part.CHAT, Part.PLEASE}
_MISTYPED = 6
"""From this many letters on, a word is known with one of them dropped, doubled or swapped."""


@cache
def rule(pattern: str) -> re.Pattern[str]:
    """A pattern for `Clause.parts`, written with the parts' names. White space means nothing."""
    return re.compile(re.sub(r"[A-Z][A-Z_]*|\s", lambda x: _LETTERS.get(x[0]) or "", pattern))


class Word(NamedTuple):
    part: Part
    start: int
    stop: int


class Clause:
    """Its words, less the fillers.

    Attributes:
        parts: A letter for the part of each word, to be matched by a `rule`.
    """

    def __init__(self, words: Sequence[Word]) -> None:
        self.words = words
        self.parts = "".join(_LETTERS[word.part.name] for word in words)

    def has(self, pattern: str) -> bool:
        return rule(pattern).search(self.parts) is not None

    def is_(self, pattern: str) -> bool:
        return rule(pattern).fullmatch(self.parts) is not None

    def find(self, pattern: str) -> "Clause":
        """The words of the first match, or of its group if it has one."""
        found = rule(pattern).search(self.parts)
        return self[slice(*found.span(found.lastindex or 0))] if found else self[:0]

    def less(self, pattern: str) -> "Clause":
        gone = {at for each in rule(pattern).finditer(self.parts) for at in range(*each.span())}
        return Clause([word for at, word in enumerate(self.words) if at not in gone])

    def __getitem__(self, where: slice) -> "Clause":
        return Clause(self.words[where])

    def __add__(self, other: "Clause") -> "Clause":
        return Clause([*self.words, *other.words])

    def __len__(self) -> int:
        return len(self.words)


class Reader:
    """Reads one language."""

    def __init__(self, words: RequestWords) -> None:
        self.words = words
        self._cues: dict[str, set[str]] = {}

    def plain(self, text: str) -> str:
        """The text as it is compared. Each character keeps its place."""
        lowered = narrowed(text).replace("İ", "I").lower()
        return lowered if text.isascii() else self.words.fold(lowered)

    def may_have(self, parts: str, text: str) -> bool:
        """Whether the text may have a word with one of these parts. It is far quicker to ask."""
        if parts not in self._cues:
            own = (x for x, part in self._parts.items() if rule(parts).match(_LETTERS[part.name]))
            longest = {max(phrase, key=len) for phrase in own}
            self._cues[parts] = {typo for typo, word in self._meant.items() if word in longest}
        return not self._cues[parts].isdisjoint(_WORD.findall(self.plain(text).replace("'", "")))

    def clauses(self, text: str) -> list[Clause]:
        whole = Clause([word for word in self._words(text) if word.part is not Part.FILLER])
        # People leave commas out, so "that is" begins a clause too. The bound keeps rules quick.
        one = rule("[^JOINS] (?: (?! [THAT THIS IT] IS) [^JOINS] ){0,50}")
        return [whole[slice(*each.span())] for each in one.finditer(whole.parts)]

    def _words(self, text: str) -> Iterator[Word]:
        tokens = list(_tokens(self.plain(text)))
        texts, at = [self._meant.get(token, token) for token, _, _ in tokens], 0
        while at < len(tokens):
            sizes = range(self._longest.get(texts[at], 0), 0, -1)
            phrases = (tuple(texts[at : at + size]) for size in sizes)
            phrase = next(filter(self._parts.__contains__, phrases), (texts[at],))
            unlisted = Part.OTHER if texts[at][0].isalnum() else Part.JOINS
            last = tokens[at + len(phrase) - 1]
            yield Word(self._parts.get(phrase, unlisted), tokens[at][1], last[2])
            at += len(phrase)

    @cached_property
    def _parts(self) -> dict[tuple[str, ...], Part]:
        return {
            tuple(token for token, _, _ in _tokens(" ".join(words)) if token != " "): part
            for part, phrases in self.words.parts.items()
            for phrase in phrases.split()
            for words in product(*(choices.split("/") for choices in phrase.split("_")))
        }

    @cached_property
    def _longest(self) -> dict[str, int]:
        """For each word, the size of the longest phrase that it begins."""
        return {phrase[0]: len(phrase) for phrase in sorted(self._parts, key=len)}

    @cached_property
    def _meant(self) -> dict[str, str]:
        """For each known word, and each slip in one that a request hangs on, that word."""
        vital = (word for phrase, part in self._parts.items() if part in _VITAL for word in phrase)
        meant = {typo: word for word in vital if len(word) >= _MISTYPED for typo in _typos(word)}
        return meant | {word: word for phrase in self._parts for word in phrase}


def _tokens(text: str) -> Iterator[tuple[str, int, int]]:
    for token in _TOKEN.finditer(text):
        if _CONTRACTED.fullmatch(token[0]):
            yield token[0][:-1].rstrip("'"), *token.span()
            yield "is", token.end(), token.end()
        else:
            yield token[0].replace("'", ""), *token.span()


def _typos(word: str) -> Iterator[str]:
    for at in range(1, len(word) - 1):
        start, letter, rest = word[:at], word[at], word[at + 1 :]
        yield from (start + rest, start + 2 * letter + rest, start + rest[0] + letter + rest[1:])
