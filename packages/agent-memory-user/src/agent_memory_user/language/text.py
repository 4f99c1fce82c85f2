"""Cheap ways to look at text, for the modules that read every turn."""

from __future__ import annotations

import re
import string
import unicodedata
from functools import cache

_SENTENCE = re.compile(
    r"""(?: [^.!?。！？\n]+ | [.!?]+(?![.!?]*["'”’)]*(?:\s|$))
          | (?i:(?<=\b[dms][rst])|(?<=\bmrs)|(?<=\bprof)|(?<=\be\.g)|(?<=\bi\.e))\. )*+
        [.!?。！？]* ["'”’)」]* \s*""",
    re.VERBOSE,
)
_SIGNS = (string.punctuation + string.whitespace).encode()
LONGEST_MESSAGE = 10_000
"""Characters read of a message. What runs longer was pasted, not typed."""

_OUTLINE = bytes.maketrans(
    _SIGNS + string.digits.encode() + string.ascii_uppercase.encode(),
    b" " * len(_SIGNS) + b"0" * 10 + string.ascii_lowercase.encode(),
)
_ASCII = bytes(range(128))
_HAN = re.compile("[\u4e00-\u9fff]")
_WORD = re.compile(
    r"(?=([\u4e00-\u9fff]{2}))|(?<![\u4e00-\u9fff])[\u4e00-\u9fff]|\d+|[^\W\d\u4e00-\u9fff]{3,}"
)
_COMMON = r"""
    \b(?:the|and|but|for|not|your?|are|was|were|has|have|had|that|this|these|those|what|where|with
    |about|from|please|could|would|can|will|want|just|also|really|very|all|any|don|user|ever)\b
    |用户|[这這]件事|[关關][于於]|[我你的了是有在对對很也都把吧请請这這那]"""


def sentences(text: str) -> list[str]:
    """The text's sentences, each with the space after it, so that their join is the text."""
    return [sentence for sentence in _SENTENCE.findall(text) if sentence]


def any_of(words: str) -> str:
    """A pattern for any of the patterns separated by white space; `_` in one stands for a space."""
    return "(?:" + "|".join(words.split()).replace("_", " ") + ")"


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """The pattern, blind to letter case. It is compiled at its first use, not at start-up."""
    return re.compile(pattern, re.IGNORECASE)


def whole(words: str) -> re.Pattern[str]:
    """A pattern for these words, but not within others: 14 is not in 140."""
    return re.compile(rf"(?<![a-z\d]){re.escape(words)}(?![a-z\d])", re.IGNORECASE)


def keywords(text: str) -> set[str]:
    """What a text is about, roughly: the starts of its longer words, and pairs of characters."""
    words = _WORD.finditer(re.sub(_COMMON, " ", text.lower(), flags=re.VERBOSE))
    return {(word[1] or word[0]).removesuffix("s")[:5] for word in words}


def has_han(text: str) -> bool:
    return bool(_HAN.search(text))


def folded(text: str) -> str:
    """One form for wide and narrow letters, and for both apostrophes."""
    # With these out of the way, most texts are found to be in normal form at a glance.
    for wide, narrow in zip("’，：；！？（）", "',:;!?()", strict=True):
        text = text.replace(wide, narrow)
    return unicodedata.normalize("NFKC", text)


class Outline:
    """A text in the form that is quickest to search. Most texts need no closer look.

    Attributes:
        ascii: Lower case, with 0 for each digit and a space for each sign, also before the first.
        other: The characters outside ASCII, in lower case.
    """

    def __init__(self, text: str) -> None:
        self.text, self.other = text, ""
        if not text.isascii():
            self.text = folded(text)
            self.other = self.text.encode(errors="ignore").translate(None, _ASCII).decode().lower()
        self.ascii = f" {self.text} ".encode("ascii", "replace").translate(_OUTLINE)


class Hints:
    """Words of which a text must hold one, to be worth a closer look.

    Each pattern begins with a plain letter.

    Args:
        starts: Patterns for the start of a word in `Outline.ascii`.
        others: Patterns for `Outline.other`.
    """

    def __init__(self, starts: str, others: str) -> None:
        # A pattern that begins with a fixed character, and minds case, is searched far faster.
        self._starts = re.compile(f" {_by_first_letter(starts)}".encode())
        self._others = re.compile(any_of(others))

    def found(self, outline: Outline) -> bool:
        return bool(self._starts.search(outline.ascii) or self._others.search(outline.other))


def _by_first_letter(words: str) -> str:
    endings: dict[str, list[str]] = {}
    for word in words.split():
        endings.setdefault(word[0], []).append(word[1:])
    return any_of(" ".join(f"{first}(?:{'|'.join(rest)})" for first, rest in endings.items()))
