"""Finding text as a person types it: in any case, with or without accents, and inside words.

The engines disagree on case outside ASCII and neither ignores accents, so SQL can only narrow it.
"""

import bisect
import functools
import itertools
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence

from ._search.spelling import bare
from .limits import MAX_QUERY_LENGTH, checked_text

__all__ = ["Phrase", "Texts"]

_HOLDS = {"sqlite": "{0} LIKE ?", "postgres": "{0} ILIKE ?"}
_IS_UNUSUAL = {
    "sqlite": "length({0}) <> length(CAST({0} AS BLOB)) AND {0} GLOB '*[^ -~\u4e00-\u9fff]*'",
    # With its own escapes, the range also holds in a database whose encoding is SQL_ASCII.
    "postgres": r"{0} ~ '[^\t-\r -~\u4e00-\u9fff]'",
}
"""Not only ASCII and Chinese. To fold those changes their case alone, which SQL can do too.

The indexes `memory_users_unusual` and `user_profiles_unusual` have these conditions.
"""

_WORD = re.compile(r"[^\W_]{1,50}")


class Phrase:
    """Words to look for, in this order. Any white space may stand between them."""

    def __init__(self, text: str) -> None:
        self.text = checked_text(text, "The text to find", MAX_QUERY_LENGTH)
        self._pattern = re.compile(r"\s+".join(map(re.escape, _folded(text).split())))

    def __bool__(self) -> bool:
        """False if there are no words. Such a phrase is in every text."""
        return bool(self._pattern.pattern)

    def is_in(self, text: str) -> bool:
        """Whether the text holds it."""
        return self._pattern.search(_folded(text)) is not None

    def narrowing(self, dialect: str, *columns: str) -> tuple[str, list[str]]:
        """A condition and its values. It passes each row that holds the phrase, and some others."""
        conditions, values = self._conditions(dialect, columns)
        return f"({' OR '.join(conditions)})", values

    def narrowed(self, dialect: str, select: str, column: str) -> tuple[str, list[str]]:
        """The same as a union, which can use an index of unusual texts. `select` has a WHERE."""
        conditions, values = self._conditions(dialect, [column])
        return " UNION ".join(f"{select} AND {each}" for each in conditions), values

    def _conditions(self, dialect: str, columns: Sequence[str]) -> tuple[list[str], list[str]]:
        word = max(_WORD.findall(_folded(self.text)), key=len, default="")
        if not word or dialect not in _HOLDS:
            return ["TRUE"], []
        forms = _HOLDS[dialect], _IS_UNUSUAL[dialect]
        conditions = [form.format(column) for form in forms for column in columns]
        return conditions, [f"%{word}%"] * len(columns)

    def places(self, text: str) -> Iterator[tuple[int, int]]:
        """The start and the end of each part of `text` that reads as this phrase."""
        folded = _folded(text)
        if not (self and self._pattern.search(folded)):
            return iter(())
        if len(folded) == len(text) and folded == text.lower():
            return (found.span() for found in self._pattern.finditer(folded))
        return self._places_of_letters(text)

    def _places_of_letters(self, text: str) -> Iterator[tuple[int, int]]:
        # Folding changes lengths: "ß" becomes two letters, and an accent none.
        letters = list(map(_folded_letter, text))
        ends, done = list(itertools.accumulate(map(len, letters))), 0
        for found in self._pattern.finditer("".join(letters)):
            start = bisect.bisect_right(ends, found.start())
            if start >= done:
                done = bisect.bisect_right(ends, ends[bisect.bisect_left(ends, found.end())])
                yield start, done


class Texts:
    """Many texts, folded once, for when they are searched again and again."""

    def __init__(self, texts: Iterable[str]) -> None:
        from ._search.substrings import Substrings  # It loads NumPy.

        lines = [_as_line(text) + b"\n" for text in texts]
        self._all = Substrings(b"".join(lines))
        self._ends = array("q", itertools.accumulate(map(len, lines)))

    def holding(self, phrase: Phrase) -> Iterator[int]:
        """The place of each text that holds it, in order."""
        find, start = self._all.finder(_as_line(phrase.text)), 0
        while (found := find(start)) is not None:
            yield (place := bisect.bisect_right(self._ends, found))
            start = self._ends[place]


def _as_line(text: str) -> bytes:
    return " ".join(_folded(text).split()).encode(errors="surrogatepass")


def _folded(text: str) -> str:
    return text.lower() if text.isascii() else bare(text)


_folded_letter = functools.lru_cache(8192)(_folded)
