"""One spelling for what people type in several ways."""

import re
import unicodedata

import regex

_ACCENTS = r"\p{Block=Combining_Diacritical_Marks}\p{Canonical_Combining_Class=Nukta}"
_OPTIONAL_VOWELS = r"[\p{Mark}&&[\p{scx=Arabic}\p{scx=Hebrew}\p{scx=Syriac}]--[\u0653-\u0655]]"
"""Not hamza and madda, by which the stemmer knows a prefix."""

_INVISIBLE = r"[\p{Default_Ignorable_Code_Point}--[\u200b\u200c]]"
"""Such as a soft hyphen. The two that are left stand between words, or before an ending."""

# U+0640 only stretches an Arabic word. The stemmer needs the mark of a Russian й.
_LEFT_OUT = regex.compile(rf"(?V1)[{_ACCENTS}{_OPTIONAL_VOWELS}{_INVISIBLE}\u0640](?<!и\u0306)")

# Latin letters with a stroke, a hook or no dot, and ligatures: Unicode does not take them apart.
_PLAIN = dict(zip("ıłøđðħŧŋəǝɛɔɓɗƙƴƒɨʉ", "iloddhtneeeobdkyfiu", strict=True))
_PLAIN |= {"æ": "ae", "œ": "oe", "þ": "th", "’": "'", "ʼ": "'"}
# Arabic, Persian and Urdu keyboards have their own yeh, kaf and heh, and Hindi has two nasal signs.
_PLAIN |= zip(
    "\u06cc\u0649\u06a9\u06c1\u06d5\u0901", "\u064a\u064a\u0643\u0647\u0647\u0902", strict=True
)
_SPECIAL = re.compile(rf"[{''.join(_PLAIN)}\d](?<![0-9])")


def bare(text: str) -> str:
    """In lower case and decomposed, with no accents, strokes or wide letters, and digits as 0-9."""
    text = _LEFT_OUT.sub("", unicodedata.normalize("NFKD", text).casefold(), concurrent=False)
    return _SPECIAL.sub(lambda found: _PLAIN.get(found[0]) or str(int(found[0])), text)
