"""Reading a correction such as "sorry, typo, 41 not 14", and making it in a text."""

import re
from difflib import get_close_matches

from ...language import Grammar
from ...language.lessons import Correction
from ...language.text import whole
from .own_words import FOREIGN, LONGEST_CLAUSE
from .statements import capitalized

_STARRED = re.compile(r"\* ?(\w[\w:.-]{0,30})|(\w[\w:.-]{0,30}) ?\*")
_NUMBER = re.compile(r"\d+(?:[:./-]\d+)*")
_NAME = re.compile(r"(?<=\w )[A-Z]\w+(?: [A-Z]\w+)*")


def starred(message: str) -> Correction | None:
    """The correction of a message such as "*41"."""
    found = _STARRED.fullmatch(message.strip())
    right = (found[1] or found[2]) if found else ""
    # A phone gives the first word a capital, which then does not mark a name.
    return (
        Correction(right.lower() if right[1:].islower() else right, admitted=True)
        if right
        else None
    )


def correction_in(grammar: Grammar, sentence: str) -> Correction | None:
    """The correction that the sentence consists of."""
    if len(sentence) > LONGEST_CLAUSE or FOREIGN in sentence:
        return None
    sentence = grammar.rewritten(sentence)
    for form in grammar.corrections:
        if found := grammar.compile(form).fullmatch(sentence):
            parts = found.groupdict(default="")
            wrong, about = parts.get("wrong", ""), parts.get("about", "")
            return Correction(parts["right"], wrong, about, bool(parts.get("admitted")))
    return None


def corrected(content: str, right: str, wrong: str) -> str | None:
    """A memory's text with the mistake fixed, or `None` if the mistake is not in it just once."""
    if not wrong or whole(right).search(content):
        return None
    right = capitalized(right) if wrong[0].isupper() else right
    fixed, count = whole(wrong).subn(lambda _: right, content)
    return fixed if count == 1 else None


def meant_for(text: str, right: str) -> str:
    """The one word that `right` can stand for: a number for a number, a name for a name."""
    if digits := _NUMBER.match(right):
        alike = [number + right[digits.end() :] for number in _NUMBER.findall(text)]
    else:
        words = {word.lower(): word for word in re.findall(r"\w+", text)}
        alike = [words[x] for x in get_close_matches(right.lower(), words, n=1, cutoff=0.7)]
        alike = alike or (_NAME.findall(text) if right.istitle() else [])
    return alike[0] if len(alike) == 1 else ""
