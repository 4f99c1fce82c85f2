"""Reading a text as clauses, in which each word stands for the part that it plays in a request."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ..language.privacy import Part, PrivacyWords
from .lexicon import Lexicon

_OF_A_SUBJECT = "OTHER", "MOVES_ON", "DETAIL", "WORK"
_LETTERS = {part.name: chr(0x100 + place) for place, part in enumerate(Part)}
_NAMES = _LETTERS | {"CONTENT": "".join(map(_LETTERS.__getitem__, _OF_A_SUBJECT))}
_VITAL = {Part.FORGET, Part.ERASE, Part.REMEMBER, Part.YOUR_MEMORY, Part.CHAT, Part.PLEASE}


@cache
def rule(pattern: str) -> re.Pattern[str]:
    """A pattern for `Clause.parts`, written with the parts' names. White space means nothing.

    In brackets, `CONTENT` stands for all parts that tell of some subject.
    """
    return re.compile(re.sub(r"[A-Z][A-Z_]*|\s", lambda x: _NAMES.get(x[0], ""), pattern))


class Word(NamedTuple):
    part: Part
    start: int
    stop: int
    listed: str
    """As it was typed, if it is on a list."""


class Clause:
    """Its words, less the fillers.

    Attributes:
        parts: A letter for the part of each word, to be matched by a `rule`.
        joints: The sign or the word before it, and that after it.
    """

    def __init__(self, words: Sequence[Word], joints: tuple[str, str] = ("", "")) -> None:
        self.words, self.joints = words, joints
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

    def __init__(self, privacy: PrivacyWords) -> None:
        self.words = privacy.requests
        lists = [(Part.DETAIL, " ".join(self.words.kinds)), *self.words.parts.items()]
        self.lexicon = Lexicon(lists, _VITAL, privacy.fold)

    def likely_parts(self, text: str) -> str:
        """The letters of the parts that the text may have, in no order."""
        return "".join(_LETTERS[part.name] for part in self.lexicon.likely(text))

    def clauses(self, text: str) -> list[Clause]:
        whole = Clause([word for word in self._words(text) if word.part is not Part.FILLER])
        # People leave commas out, so "that is" begins a clause too. The bound keeps rules quick.
        one = rule("[^JOINS] (?: (?! [THAT THIS IT] IS) [^JOINS] ){0,50}")
        joints = ["", *(text[a:b] * (part is Part.JOINS) for part, a, b, _ in whole.words), ""]
        places = (each.span() for each in one.finditer(whole.parts))
        return [Clause(whole.words[a:b], (joints[a], joints[b + 1])) for a, b in places]

    def _words(self, text: str) -> Iterator[Word]:
        plain = self.lexicon.plain(text)
        for part, start, stop in self.lexicon.read(text):
            is_name = (
                text[start:stop].istitle() and text[max(start - 2, 0) : start].strip().isalnum()
            )
            unlisted = Part.DETAIL if is_name else Part.OTHER
            listed = plain[start:stop].replace("'", "") if part else ""
            part = part or (unlisted if text[start].isalnum() else Part.JOINS)
            yield Word(part, start, stop, listed)
