"""Finding passwords, keys and card numbers: by their shape, or as a value near its name."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..language import secret_names
from ..language.privacy import Cue
from ..language.text import compiled, narrowed
from . import values
from .values import Place, Question
from .words import Words

_SHAPES = {
    "://": r"://[^\s/:@]{0,64}:([^\s/@]{1,128})@",
    "-----begin ": r"-----BEGIN [A-Z ]{0,30}PRIVATE[A-Z ]{0,30}-----((?s:.*?))(?:-----END.*|\Z)",
    "curl ": r"\s(?:-u|--user) [\"']?[^\s:]{1,64}:([^\s\"']+)",
    "mysql": r"\s(?-i:-p)([^\s\"']{3,})",
    "redis-cli": r"\s-a [\"']?([^\s\"']+)",
    " login ": r" login (?:\S+ ){0,4}-p [\"']?([^\s\"']+)",
    "hooks.": r"hooks\.\w{1,20}\.com/(?:\w{1,20}/){1,4}(\w{20,})",
    "sshpass": r"sshpass -p ?[\"']?([^\s\"']+)",
    "authorization": r"authorization\W{1,5}(?:basic|bearer|token) ([\w.+/=-]{8,})",
}
"""For each cue, a pattern whose group is the secret."""

_LONG_WORD = re.compile(r"[A-Za-z0-9_./+-]{16,}")
_ISSUED = re.compile(
    r"(?:[spr]k|gh[pousr]|github_pat|glpat|xox[abprs]|hf|whsec|npm|[a-z]{2,8}_(?:pat|live|key))[-_]"
    r"(?=.{0,40}(?:[a-z][A-Z]|[A-Za-z]\d))"
    r"|AKIA[A-Z0-9]{12}|AIza|eyJ"
)
_RANDOM = re.compile(r"(?:^|(?<=[._-])(?=\w{28}))(?!.*[A-Z][a-z]{6})[A-Za-z0-9+]{24,200}$")
_CHANGE = re.compile(r"[a-z](?=[A-Z])|[a-z]\d(?=[A-Z])")
_NUMBER = re.compile(
    r"[0-9](?<![\w+./-].)(?:(?P<card>[0-9]{14,18}|[0-9]{3}(?:[ -][0-9]{3,6}){2,4})"
    r"|[0-9]{2}-[0-9]{2}-[0-9]{4}|[0-9]{5}(?:19|20)[0-9]{9}X)(?![\w-])",
    re.ASCII,
)
_DIGITAL = re.compile(r"(?=[A-Za-z]*[0-9])[A-Za-z0-9]{4,}")
_LABEL = 40
"""Characters between a value and its name or label."""


class Found(NamedTuple):
    values: list[Place]
    sentences: list[Place]
    """Each sentence that gives a secret away, from the clause on in which it does."""


def find(
    text: str, words: Words, asked: Sequence[Question] = (), *, is_code: bool = False
) -> Found:
    """The secrets of a text, after the turns that `asked`, from the last one back.

    In code, such as a tool's call, a value counts only directly after its name.
    """
    text = narrowed(text)
    weighed = values.candidates(text, words, asked)
    found = [x.place for x in weighed if x.weight > 0 and (x.follows_a_name or not is_code)]
    found = sorted({*found, *_by_shape(text, words), *_named_in_other_languages(text)})
    return Found(found, list(_sentences(text, found, words)) if found else [])


def _sentences(text: str, found: Sequence[Place], words: Words) -> Iterator[Place]:
    left = list(reversed(found))
    for start, stop in values.sentences(text):
        if left and left[-1][0] < stop:
            cues = list(words.cues.read(text[start : left[-1][0]]))
            named = next((at for cue, at, _ in cues if cue in values.ANCHORS), stop)
            joints = [at for cue, at, _ in cues if cue is Cue.JOINS and at < named]
            yield start + max(joints, default=0), stop
        while left and left[-1][0] < stop:
            left.pop()


def _named_in_other_languages(text: str) -> Iterator[Place]:
    """There a value cannot be told from other words, so an empty one stands for it."""
    for name in _cued(secret_names.NAMES, text):
        yield name.start(), name.start()
        yield from (x.span() for x in _DIGITAL.finditer(text, name.end(), name.end() + _LABEL))


def _cued(patterns: Mapping[str, str], text: str) -> Iterator[re.Match[str]]:
    """The matches of all the patterns. Each is tried only if the text holds its cue."""
    for cue in filter(text.replace("İ", "I").lower().__contains__, patterns):
        yield from compiled(patterns[cue]).finditer(text)


def _by_shape(text: str, words: Words) -> Iterator[Place]:
    def is_labelled(at: int) -> bool:
        before = [cue for cue, _, _ in words.cues.read(text[max(at - _LABEL, 0) : at])]
        return Cue.LABEL in before[-3:] and values.NAMES.isdisjoint(before[-3:])

    yield from (x.span(1) for x in _cued(_SHAPES, text) if values.shape_of(x[1]) != "placeholder")
    for word in _LONG_WORD.finditer(text):
        tail = len(word[0]) <= 200 and "/" not in word[0] and _RANDOM.search(word[0])
        is_random = tail and len(_CHANGE.findall(tail[0])) >= 4 and not tail[0].isalpha()
        if _ISSUED.match(word[0]) or (is_random and not is_labelled(word.start())):
            yield word.span()
    for number in _NUMBER.finditer(text):
        if (not number["card"] or _passes_luhn(number[0])) and not is_labelled(number.start()):
            yield number.span()


def _passes_luhn(number: str) -> bool:
    digits = [int(each) for each in reversed(number) if each.isdigit()]
    doubled = sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return 15 <= len(digits) <= 19 and digits[-1] > 1 and (sum(digits[::2]) + doubled) % 10 == 0
