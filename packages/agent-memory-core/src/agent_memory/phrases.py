"""Finding text as a person types it: in any case, with or without accents, and inside words.

The engines disagree on case outside ASCII and neither ignores accents, so this is not done in SQL.
"""

import bisect
import itertools
import re
from collections.abc import Iterator

from ._search.terms import bare
from .limits import MAX_QUERY_LENGTH, checked_text

__all__ = ["Phrase"]


class Phrase:
    """Words to look for, in this order. Any white space may stand between them."""

    def __init__(self, text: str) -> None:
        words = _folded(checked_text(text, "The text to find", MAX_QUERY_LENGTH)).split()
        self._pattern = re.compile(r"\s+".join(map(re.escape, words)))

    def __bool__(self) -> bool:
        """False if there are no words. Such a phrase is in every text."""
        return bool(self._pattern.pattern)

    def is_in(self, text: str) -> bool:
        """Whether the text holds it."""
        return self._pattern.search(_folded(text)) is not None

    def places(self, text: str) -> Iterator[tuple[int, int]]:
        """The start and the end of each part of `text` that reads as this phrase."""
        if not (self and self.is_in(text)):
            return
        # Folding changes lengths: "ß" becomes two letters, and an accent none.
        letters = list(map(_folded, text))
        ends, done = list(itertools.accumulate(map(len, letters))), 0
        for found in self._pattern.finditer("".join(letters)):
            start = bisect.bisect_right(ends, found.start())
            if start >= done:
                done = bisect.bisect_right(ends, ends[bisect.bisect_left(ends, found.end())])
                yield start, done


def _folded(text: str) -> str:
    return text.lower() if text.isascii() else bare(text)
