"""Finding passwords, keys and card numbers: by their shape, or as a value near its name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from ..language.privacy import SecretWords
from ..language.text import compiled, narrowed, spans
from .words import Words, has_cue

Place = tuple[int, int]

_NEAR = 100
"""Characters between a name and its value."""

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
"""Each is searched for only in a text that holds its cue. Its group is the secret."""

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

_TOKEN = re.compile(r"[!#-&*+\-./0-9?-Z\\^_a-z|~]+")
_QUOTED = re.compile(r"[\"“'`「]([^\"”'`」\n]{1,200})[\"”'`」]")
_LIKELY = re.compile(r"(?=.*\d).{4,}|.*[A-Za-z][!@#$%^&*]+[A-Za-z].*")
_STRONG = re.compile(r"(?=.*[A-Za-z])(?=.*\d)(?=.*[!@#$%^&*])(?!.*@\d+\.\d).{8,}")
_CUT_IN_A_WORD = re.compile(r"\d[!?]{1,3} [a-z]")
_LONG_FOR_A_WORD = 10
_SHORT_QUESTION = 15
"""As "What is it?", which asks for what the sentence before has named."""
_KNOWN_FORM = re.compile(
    r"""(?:19|20)\d\d(?:[-/.]\d\d?){0,2} | v?\d+(?:\.\d+)+ | 0x[0-9a-f]{1,8} | .+@.+\.[a-z]+ | /.*
      | \d\d?/\d\d?(?:/\d+)? | \+\d+ | 1[3-9]\d{9}
      | \d+-?(?:bits?|[kmg]b|ms|min|chars?|st|nd|rd|th|[ap]m|digits?|days?|hours?|password)
      | (?:sha|md|aes|rsa|argon|oauth|base|utf|pbkdf|[her]s|ed|wpa|tls|ipv|x|win|ios)
        -?\d{1,5}(?:id)?""",
    re.VERBOSE | re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"\$[A-Z{(_].*|%.*|[*x.]+|(?i:your|my)[_-].*|[a-z_]+(?:\.[a-z_]+)+"
    r"|(?:[a-z_]*_)?(?:password|secret|token|key)"
)


@dataclass
class Found:
    values: list[Place] = field(default_factory=list)
    sentences: list[Place] = field(default_factory=list)
    """Each sentence that gives a secret away, from the clause on in which it does."""
    announced: bool = False
    """Whether the text asks for a secret, or promises one, that it does not give."""


def find(text: str, words: Words, *, announced: bool = False, is_code: bool = False) -> Found:
    """The secrets of a text. `announced` is that of the text before it.

    In code, such as a tool's call, a value counts only directly after its name.
    """
    text = narrowed(text)
    lowered = text.lower()
    reader = _SecretFinder(text, words)
    shaped = sorted(reader.by_shape(lowered), reverse=True)
    cued = [each for each in words.secrets if has_cue(lowered, each)]
    found = Found(list(shaped))
    if not (shaped or cued or announced):
        return found
    follows, was_named = announced, False
    for start, stop in _sentences(text):
        values, first, named = list[Place](), stop, False
        for each in cued:
            names = reader.by_name(each, start, stop, is_code=is_code)
            for name, own in names if has_cue(text[start:stop].lower(), each) else ():
                named = True
                values += own
                first = min(first, name.start() if each.links else start) if own else first
        if follows and not values and not is_code:
            values = reader.answers(start, stop, any_word=announced)
        found.values += dict.fromkeys(values)
        while shaped and shaped[-1][0] < stop:
            values.append(shaped.pop())
        if values:
            clauses = words.earlier_clauses.match(
                text, start, min(first, *(at for at, _ in values))
            )
            found.sentences.append((clauses.end() if clauses else start, stop))
        was_named = named or (was_named and stop - start < _SHORT_QUESTION)
        announced = was_named and bool(words.announces.search(text, start, stop))
        # The number of an item in a list is a sentence too.
        follows = named or bool(values) or (follows and stop - start <= 4)
        found.announced = (found.announced or announced) and not any(a < b for a, b in values)
    return found


def announces(text: str, words: Words) -> bool:
    """Whether the text asks for a secret, or promises one, that it does not give."""
    narrow = narrowed(text)
    may = any(words.announces.search(narrow, *each) for each in _sentences(narrow))
    return may and find(text, words).announced


def _sentences(text: str) -> list[Place]:
    """The sign that ends many a password ends no sentence."""
    inner = {found.end() - 1 for found in _CUT_IN_A_WORD.finditer(text)}
    return list(pairwise([0, *(stop for _, stop in spans(text) if stop not in inner)]))


def _passes_luhn(number: str) -> bool:
    digits = [int(each) for each in reversed(number) if each.isdigit()]
    doubled = sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return 15 <= len(digits) <= 19 and digits[-1] > 1 and (sum(digits[::2]) + doubled) % 10 == 0


@dataclass(frozen=True)
class _SecretFinder:
    text: str
    words: Words

    def by_shape(self, lowered: str) -> Iterator[Place]:
        for cue, shape in _SHAPES.items():
            if cue in lowered:
                found = compiled(shape).finditer(self.text)
                yield from (x.span(1) for x in found if not _PLACEHOLDER.fullmatch(x[1][:200]))
        for word in _LONG_WORD.finditer(self.text):
            tail = len(word[0]) <= 200 and "/" not in word[0] and _RANDOM.search(word[0])
            is_random = tail and len(_CHANGE.findall(tail[0])) >= 4 and not tail[0].isalpha()
            if _ISSUED.match(word[0]) or (is_random and not self._is_labelled(word.start())):
                yield word.span()
        for number in _NUMBER.finditer(self.text):
            is_valid = not number["card"] or _passes_luhn(number[0])
            if is_valid and not self._is_labelled(number.start()):
                yield number.span()

    def by_name(
        self, words: SecretWords, start: int, stop: int, *, is_code: bool
    ) -> Iterator[tuple[re.Match[str], list[Place]]]:
        """Each name of a secret in a sentence, with its values."""
        for name in compiled(words.names).finditer(self.text, start, stop):
            values = self._after(name, words, stop, any_word=True)
            if not values and not is_code:
                values = self._likely(max(start, name.start() - _NEAR), name.start())
                values += self._likely(name.end(), min(stop, name.end() + _NEAR))
            # An empty value stands for one that cannot be told from other words.
            yield name, values or ([] if words.links else [(name.end(), name.end())])
        for name in compiled(words.weak_names).finditer(self.text, start, stop):
            if values := self._after(name, words, stop, any_word=False):
                yield name, values
        if not is_code and (hint := compiled(words.hints).search(self.text, start, stop)):
            near = _TOKEN.finditer(
                self.text, max(start, hint.start() - _NEAR), min(stop, hint.end() + _NEAR)
            )
            if values := [x.span() for x in near if self._is_strong(x[0].rstrip("."))]:
                yield hint, values
        for name in compiled(words.giveaways).finditer(self.text, start, stop):
            yield name, [(name.end(), name.end())]

    def _after(
        self, name: re.Match[str], words: SecretWords, stop: int, *, any_word: bool
    ) -> list[Place]:
        """The value that directly follows a name."""
        joint = self.words.gap.match(self.text, name.end(), stop)
        at, linked = (joint.end(), bool(joint["link"])) if joint else (name.end(), False)
        quoted = _QUOTED.match(self.text, at, stop)
        token = quoted or _TOKEN.match(self.text, at, min(stop, at + 2000))
        if token is None:
            return []
        place = token.span(1) if quoted else _trimmed(token)
        value = self.text[place[0] : place[1]]
        if _PLACEHOLDER.fullmatch(value[:200]) or self.text[token.end() : token.end() + 1] in {
            *"(["
        }:
            return []
        if self._is_likely(value) or (value.isdigit() and len(value) >= 4 - any_word and linked):
            return [place]
        if (
            not any_word
            or _KNOWN_FORM.fullmatch(value[:200])
            or (self._is_ordinary(value) and not (quoted and len(value) > 4))
        ):
            return []
        ends = self.words.ends.match(self.text, token.end(), stop)
        if value.isdigit():
            return [place] if ends else []
        # A sentence has a common word among its first few, and a phrase of random words has none.
        following = self.text[at : min(stop, at + _NEAR)].lower().split()[:4]
        is_phrase = len(following) == 4 and self.words.common.isdisjoint(following)
        stands_out = quoted or is_phrase or "=" in self.text[name.end() : at]
        stands_out = stands_out or (len(value) >= _LONG_FOR_A_WORD and value.isalpha())
        is_foreign = len(value) > 6 and not name[0].isascii()
        return [place] if (linked or is_foreign) and (stands_out or ends) else []

    def answers(self, start: int, stop: int, *, any_word: bool) -> list[Place]:
        """The values of a sentence that says little else, as the line after a name does."""
        if stop - start > 2 * _NEAR:
            return []
        tokens = list(_TOKEN.finditer(self.text, start, stop))
        worded = [_trimmed(token) for token in tokens if any(map(str.isalpha, token[0]))]
        if likely := self._likely(start, stop):
            return likely if len(worded) - len(likely) <= (8 if any_word else 2) else []
        rest = [(a, b) for a, b in map(_trimmed, tokens) if not self._is_ordinary(self.text[a:b])]
        if long := [(a, b) for a, b in rest if b - a >= _LONG_FOR_A_WORD]:
            return long if any_word and len(worded) <= 6 else []
        if any_word and len(rest) == len(worded) == len(tokens) >= 4:  # A phrase of random words.
            return rest
        is_number = all(self.text[a:b].isdigit() for a, b in rest)
        return rest if any_word and len(worded) <= 3 and (len(rest) == 1 or is_number) else []

    def _likely(self, start: int, stop: int) -> list[Place]:
        return [
            (first, last)
            for first, last in map(_trimmed, _TOKEN.finditer(self.text, start, stop))
            if self._is_likely(self.text[first:last]) and not self._is_labelled(first)
        ]

    def _is_likely(self, value: str) -> bool:
        value = value[:200]
        return bool(_LIKELY.fullmatch(value)) and not _KNOWN_FORM.fullmatch(value)

    def _is_strong(self, value: str) -> bool:
        return bool(_STRONG.fullmatch(value[:200])) and self._is_likely(value)

    def _is_ordinary(self, value: str) -> bool:
        is_common = len(value) < 3 or value.lower() in self.words.common
        return is_common or bool(self.words.ordinary.fullmatch(value[:200]))

    def _is_labelled(self, at: int) -> bool:
        return bool(self.words.label_at_the_end.search(self.text, max(at - 30, 0), at))


def _trimmed(token: re.Match[str]) -> Place:
    """Less the sign that ends its sentence, and the next parameter of an address."""
    value = token[0].rstrip(".?!")
    if token.string[token.end() : token.end() + 1] == "=":
        value = value.rpartition("&")[0] or value
    return token.start(), token.start() + len(value)
