"""Weighing whether a value is a secret, by its shape and by the words around it."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from ..language.privacy import Cue
from ..language.text import spans
from .lexicon import is_unspaced
from .weights import weight
from .words import Words

Place = tuple[int, int]
Question = frozenset[Cue | None]

_SURE = {Cue.PASSWORD, Cue.PIN, Cue.RIDDLE}
NAMES = {*_SURE, Cue.WALLET, Cue.KEY, Cue.CODE}
_NAMED = NAMES - {Cue.WALLET}
ANCHORS = {*NAMES, Cue.LOCK, Cue.CARD, Cue.ACCOUNT, Cue.SENT, Cue.OPENS}
_SILENT = {"OTHER", "PLAIN", "IS", "FOR", "JOINS", "DIGIT"}
_BEFORE, _AFTER = 10, 7
"""How many words on each side bear on a value."""
_SHORT, _LONG = 100, 300
"""Past the first, a message is no bare answer. Past the second, it is a document."""

_VALUE = re.compile(
    r"""\d{2,4} (?:\ \d{2,4})+ \b
      | (?: [!#-&+\-.0-9?-Z^_a-z|~] | (?<=\w) (?: \*(?!\*) | /(?=\w{7}) | ,(?=\d{3}\b) ) )+""",
    re.ASCII | re.VERBOSE,
)
_QUOTED = re.compile(r"""[=:] ?(["'])([^"'\n]{3,100})\1""")
_ODD = re.compile(r"[!-/?-~][0-9]|[0-9][!-~]{2}|[A-Za-z][!#-&*@][A-Za-z]")
"""A piece of what is no word."""
_CUT_IN_A_WORD = re.compile(r"\d[!?]{1,3} [a-z]")
_LINKS = re.compile(r"[=→]|->|'s | - ")
_SHAPES = {
    "placeholder": r"""\$[A-Z_]+ | [$%][a-z]? | [*xX.]+ | (?i:your|my)[_-]\D*
        | (?i: (?:[a-z_.]*[_.])? (?:password|token|key) | [a-z_.]+[_.]secret )""",
    # Dates, versions, addresses, sums, phone numbers, powers, measures and the names of standards.
    "known": r"""(?:19|20)\d\d(?:[-.]\d\d?){1,2} | [v-]?\d+\.\d+\w? | .*\d\.\d+\.\d.* | 0x\w{1,8}
        | .+@(?:.+\.[a-z]+|v\d) | [\#!&.]\D* | @\w+ | [+$][\d$.k-]+ | .*\d,\d.* | 1[3-9]\d{9}
        | (?:.*[^A-Za-z])? [a-z]\^\d (?:\W.*)?
        | (?i: \d{1,4}-?[a-z%+]{1,3} | \d\d?-?(?:[a-z]+|-\d\d?) | [a-z]{2,3}-?(?:128|256|512)
          | (?:md|argon|oauth|base|utf|pbkdf|ed|wpa|tls|ipv|x|win|ios)-?\d{1,5}(?:id)? )""",
    "number year": r"(?:19|20)\d\d",
    "number round": r"\d+[05]0",
    "number 3": r"\d{3}",
    "number 4": r"\d{4}",
    "number 6": r"\d{3}[ -]?\d{3}",
    "number": r"\d{5,8}",
    "number keyed": r"[#*]?\d{3,8}[#*]?",
    "number long": r"\d[\d -]{4,}",
    "word ending": r"[a-z]+(?:ed|ing|less|[ai]ble|ly|[ae]nt|ary|ive|ous|where|tion)",
    "word long": r"[a-z]{10,}",
    "word": r"[a-z]+",
    "word capital": r"[A-Z][a-z]+|[A-Z]{1,9}",
    "word joined": r"[A-Za-z]+(?:[-_.][A-Za-z]+)+",
    "word camel": r"[A-Za-z]+",
    "mixed strong": r"(?=.*[A-Za-z])(?=.*\d)(?=.*(?:[@#$%^&*]|!\w)|[A-Z].*\d{3}!).{7,}",
    "mixed signed": r"(?=.*\w[!@#$%^&*]+\w).{7,}",
    "word signed": r"\D*",
    "mixed long": r".{16,}",
    "mixed upper": r"[A-Z\d_-]{4,}",
    "mixed cased": r"(?=.*[A-Z]).{6,}",
    "mixed": r".{6,}",
    "mixed short": r".*",
}
"""The first that fits counts. The first word of its name is the kind of value."""
_STRONG = "mixed strong"
_FRAMES = {
    '"_"',
    "'_'",
    "=_",
    "=_ ",
    "=_\n",
    " _(",
    " _[",
    "=_(",
    "=_[",
    " _:",
    "{_}",
    "/_ ",
    " _/",
}
"""The characters on both sides of a value that tell something."""
_SHAPE = re.compile("|".join(f"({each})" for each in _SHAPES.values()), re.VERBOSE | re.DOTALL)


class Candidate(NamedTuple):
    place: Place
    signals: set[str]
    follows_a_name: bool

    @property
    def weight(self) -> int:
        return weight("secrets", self.signals)


class _Word(NamedTuple):
    cue: Cue | None
    start: int
    stop: int
    sentence: int


def shape_of(value: str) -> str:
    found = _SHAPE.fullmatch(value[:200])
    return list(_SHAPES)[found.lastindex - 1] if found and found.lastindex else ""


def sentences(text: str) -> list[Place]:
    """The sign that ends many a password ends no sentence."""
    inner = {found.end() - 1 for found in _CUT_IN_A_WORD.finditer(text)}
    return list(pairwise([0, *(stop for _, stop in spans(text) if stop not in inner)]))


def question(turn: str, words: Words) -> Question:
    """The words at the end of a turn, if they may ask for a secret or say that one follows."""
    end = turn[-_SHORT:]
    if words.cues.likely(end).isdisjoint(ANCHORS - {Cue.ACCOUNT}):
        return frozenset()
    return frozenset(word.cue for word in _read(end, (0, len(end)), words))


def candidates(text: str, words: Words, asked: Sequence[Question] = ()) -> Iterator[Candidate]:
    """What may be a secret, after the turns that `asked`, from the last one back.

    Only the sentences near a cue are read word by word.
    """
    is_short, is_long = len(text) <= _SHORT, len(text) > _LONG
    asked, is_ascii = asked if is_short else (), text.isascii()
    is_bare = is_short and _STRONG in map(shape_of, filter(_ODD.search, text.split()))
    if not (is_bare or any(asked) or _is_cued(text, words)):
        return
    places = sentences(text)
    if is_long:
        cued = (n for n, (a, b) in enumerate(places) if _is_cued(text[a:b], words))
        near = {each for n in cued for each in range(n, n + 4)}
        places = [place for n, place in enumerate(places) if n in near]
    read = [word for place in places for word in _read(text, place, words)]
    starts = [word.start for word in read]
    for start, stop, shape in (*_tokens(text, places), *_rows(text, read)):
        first, last = bisect_left(starts, start), bisect_left(starts, stop)
        before, after = read[max(first - _BEFORE, 0) : first][::-1], read[last : last + _AFTER]
        around = [word.cue for word in (*before, *after)]
        may_answer = around.count(None) < 2 or not shape.startswith("word")
        cues = set(around).union(*asked if may_answer else ())
        is_linked = bool(before) and before[0].cue is Cue.IS
        is_named = any(word.cue in _NAMED for word in before[is_linked : is_linked + 1])
        if _may_be(shape, cues, is_named and is_linked, is_long) or (is_bare and shape == _STRONG):
            signals = {"", f"ascii:{is_ascii}", *_around(before, read[first:last], after)}
            for distance, own in enumerate(asked):
                names = set(map(_name, own)) - _SILENT
                signals |= {*names, *(f"turn{distance}:{name}" for name in names)}
            signals |= {f"{text[start - 1 : start]}_{text[stop : stop + 1]}"} & _FRAMES
            signals |= {f"text>{size}" for size in (_SHORT, _LONG) if len(text) > size}
            crossed = {f"{kind}|{each}" for kind in ("", shape.split()[0]) for each in signals}
            shaped = {shape, *(f"{shape}|{_name(cue)}" for cue in cues & ANCHORS)}
            yield Candidate((start, stop), crossed | shaped, is_named)


def _is_cued(text: str, words: Words) -> bool:
    cues = words.cues.likely(text.replace("'s ", " "))
    return not cues.isdisjoint(ANCHORS if _ODD.search(text) else NAMES)


def _may_be(shape: str, cues: set[Cue | None], is_named: bool, is_long: bool) -> bool:
    """The more a value is like ordinary text, the surer a cue it needs."""
    if shape == "words many":
        return not cues.isdisjoint({*_SURE, Cue.WALLET})
    if shape in ("known", "quoted"):
        return is_named
    if shape.startswith("word"):
        return is_named or not (is_long or cues.isdisjoint(_SURE))
    return is_named or not cues.isdisjoint({*_SURE, Cue.LOCK} if is_long else ANCHORS)


def _read(text: str, sentence: Place, words: Words) -> Iterator[_Word]:
    at, own = sentence[0], _LINKS.sub(lambda x: ":".center(len(x[0])), text[slice(*sentence)])
    for cue, start, stop in words.cues.read(own):
        if cue or own[start].isalnum():
            yield _Word(cue, at + start, at + stop, at)


def _tokens(text: str, places: Sequence[Place]) -> Iterator[tuple[int, int, str]]:
    quoted = (each for place in places for each in _QUOTED.finditer(text, *place))
    yield from ((*each.span(2), "quoted") for each in quoted if not _VALUE.fullmatch(each[2]))
    for token in (each for place in places for each in _VALUE.finditer(text, *place)):
        value = token[0].rstrip(".?!")
        value = value if value.isalpha() or value.isdigit() else token[0].rstrip(".?")
        if text[token.end() : token.end() + 1] == "=":  # The next parameter of an address.
            value = value.rpartition("&")[0]
        if len(value) > 2 and (shape := shape_of(value)) != "placeholder":
            yield token.start(), token.start() + len(value), shape


def _rows(text: str, read: Sequence[_Word]) -> Iterator[tuple[int, int, str]]:
    """Digits that are spelled out, and unknown words that follow one another."""
    rows = groupby(read, lambda x: (x.cue, bool(is_unspaced(text, x.start)), x.sentence))
    for (cue, has_no_spaces, _), row in rows:
        own = list(row)
        start, stop = own[0].start, own[-1].stop
        if cue is Cue.DIGIT and len(own) > 3:
            yield start, stop, "number 4"
        elif cue is None and has_no_spaces and len(own) > 1:
            yield start, stop, "word unspaced"
        elif cue is None and len(own) > 3 and re.fullmatch("[a-z ]+", text[start:stop]):
            yield start, stop, "words many" if len(own) > 6 else "words few"


def _around(before: Sequence[_Word], own: Sequence[_Word], after: Sequence[_Word]) -> Iterator[str]:
    """`<` marks the words before a value and `>` those after it, both from the nearest on."""
    yield from (f"own:{_name(word.cue)}" for word in own if word.cue)
    yield "listed" if all(word.cue for word in own) else "unlisted"
    yield from {_name(word.cue) for word in (*before, *after)} - _SILENT
    yield "alone" if len(before) + len(after) < 3 else "amid"
    both = ""
    for side, words in (("<", before), (">", after)):
        names = [_name(x.cue) for x in words if own and x.sentence == own[0].sentence]
        yield from (f"{side}{side}{_name(word.cue)}" for word in words[len(names) :])
        telling = [name for name in (*names, "$") if name not in _SILENT]
        nearest = side + [*names, "$"][0]
        yield from (nearest, f"{nearest}..{telling[0]}", f"{side}first:{telling[0]}")
        yield from (f"{side}..{name}" for name in telling[:-1])
        yield side + "+".join(names[:2])
        both += f"{nearest}..{telling[0]}" if side == "<" else nearest
    yield both


def _name(cue: Cue | None) -> str:
    return cue.name if cue else "OTHER"
