"""Ways to look at text that suit any language. Each takes time in proportion to the text."""

import re
from functools import cache
from itertools import pairwise

import regex

LONGEST_MESSAGE = 10_000
"""Characters read of a message. What runs longer was pasted, not typed."""

NEVER = "(?!)"
"""The pattern that matches nothing."""

EMOJI = r"[\u2600-\u27bf\U0001f300-\U0001faff]+|\[[\u4e00-\u9fff]{1,3}\]|\^[_.]?\^|\bT_T\b"
"""A pattern. People use them in place of punctuation, and Chinese apps send them as `[捂脸]`."""

_END = regex.compile(
    r"""(?V1)[.!?](?<![.!?].)[.!?]*+["'”’)]*+(?:\s++|(?=[\u3040-\u9fff]))"""
    r"""|(?:[\p{Sentence_Break=STerm}--[!?]]|;(?<=[ά-ώ]{2};))"""
    r"""[.\p{Sentence_Break=STerm}]*+["'”’)」]*+\s*+|\n\s*+"""
)
"""Only the marks of ASCII need a space after them, and not before Chinese or Japanese.

Greek ends a question with a semicolon.
"""

_ABBREVIATION = re.compile(
    r"(?:\b(?i:[dms][rst]|mrs|prof|e\.g|i\.e)|[A-Z](?:[a-z]+|\.) [A-HJ-Z])\. \Z"
)
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | str.maketrans("’\u3000", "' ")
_AS_AN_APOSTROPHE = re.compile(r"[`´‘](?<=[a-zA-Z].)(?=(?i:[dmst]|ll|[rv]e)\b)")


def spans(text: str) -> list[tuple[int, int]]:
    """Where each sentence starts and stops. The space after a sentence belongs to it."""
    ends = [
        end.end()
        for end in _END.finditer(text, concurrent=False)  # Else it waits for the GIL at each match.
        if not _ABBREVIATION.search(text, max(end.end() - 20, 0), end.end())
    ]
    return [(start, stop) for start, stop in pairwise([0, *ends, len(text)]) if start < stop]


def sentences(text: str) -> list[str]:
    """The text's sentences, whose join is the text."""
    return [text[start:stop] for start, stop in spans(text)]


def narrowed(text: str) -> str:
    """One form for wide and narrow characters, and for all apostrophes. Each keeps its place."""
    return _AS_AN_APOSTROPHE.sub("'", text if text.isascii() else text.translate(_NARROW))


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
