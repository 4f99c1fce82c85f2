"""Looking up the listed words and phrases of a text, as careless people type them."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import product, repeat
from typing import Generic, TypeVar

from ..language.text import EMOJI, narrowed

_UNSPACED = "\u0e00-\u0eff\u3040-\u9fff"
is_unspaced = re.compile(f"[{_UNSPACED}]").match
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+|[{_UNSPACED}]")
_TOKEN = re.compile(
    rf"{EMOJI}|[{_UNSPACED}]|[^\W_{_UNSPACED}]+(?:'[^\W_{_UNSPACED}]+)?|[,;:.!?()—–。、~\n]| - "
    rf"|(?<=[{_UNSPACED}]) {{1,9}}(?=[{_UNSPACED}])"
)
_CONTRACTED = re.compile(r"(?:that|it|one|he|she|here)'?s")
_MISTYPED = 6
"""From this many letters on, a word is known with one of them dropped, doubled or swapped."""

Kind = TypeVar("Kind")


class Lexicon(Generic[Kind]):
    """Lists of phrases, each of one kind. Those of the `vital` kinds are known with a slip too."""

    def __init__(
        self,
        lists: Iterable[tuple[Kind, str]],
        vital: Container[Kind],
        fold: Callable[[str], str],
    ) -> None:
        self._fold = fold
        self._kinds = {
            tuple(token for token, _, _ in _tokens(phrase) if token != " "): kind
            for kind, listed in lists
            for phrase in phrases(listed)
        }
        self._longest = {phrase[0]: len(phrase) for phrase in sorted(self._kinds, key=len)}
        self._by_longest_word = defaultdict(list)
        for phrase, kind in self._kinds.items():
            self._by_longest_word[max(phrase, key=len)].append(("".join(phrase), kind))
        guarded = (x for phrase, kind in self._kinds.items() if kind in vital for x in phrase)
        self._meant = {typo: x for x in guarded if len(x) >= _MISTYPED for typo in _typos(x)}
        self._meant |= {word: word for phrase in self._kinds for word in phrase}

    def plain(self, text: str) -> str:
        """The text as it is compared. Each character keeps its place."""
        lowered = narrowed(text).replace("İ", "I").lower()
        return lowered if text.isascii() else self._fold(lowered)

    def likely(self, text: str) -> set[Kind]:
        """The kinds of the phrases that the text may have. It is far quicker than `read`."""
        words = _WORD.findall(self.plain(text).replace("'", ""))
        known = list(map(self._meant.get, words, repeat(" ")))
        joined, cues = "".join(known), self._by_longest_word
        return {kind for word in cues.keys() & known for own, kind in cues[word] if own in joined}

    def read(self, text: str) -> Iterator[tuple[Kind | None, int, int]]:
        """The kind and the place of each longest phrase, and of each word or sign between them."""
        tokens = list(_tokens(self.plain(text)))
        texts, at = [self._meant.get(token, token) for token, _, _ in tokens], 0
        while at < len(tokens):
            sizes = range(self._longest.get(texts[at], 0), 0, -1)
            begun = (tuple(texts[at : at + size]) for size in sizes)
            phrase = next(filter(self._kinds.__contains__, begun), (texts[at],))
            yield self._kinds.get(phrase), tokens[at][1], tokens[at + len(phrase) - 1][2]
            at += len(phrase)


def phrases(listed: str) -> Iterator[str]:
    """Those of a list in the form that `PrivacyWords` describes."""
    for phrase in listed.split():
        yield from map(" ".join, product(*(choices.split("/") for choices in phrase.split("_"))))


def _tokens(text: str) -> Iterator[tuple[str, int, int]]:
    for token in _TOKEN.finditer(text):
        if _CONTRACTED.fullmatch(token[0]):
            start, last = token.start(), token.end() - 1
            yield from ((token[0][:-1].rstrip("'"), start, last), ("is", last, token.end()))
        else:
            yield token[0].replace("'", ""), *token.span()


def _typos(word: str) -> Iterator[str]:
    for at in range(1, len(word) - 1):
        start, letter, rest = word[:at], word[at], word[at + 1 :]
        yield from (start + rest, start + 2 * letter + rest, start + rest[0] + letter + rest[1:])
