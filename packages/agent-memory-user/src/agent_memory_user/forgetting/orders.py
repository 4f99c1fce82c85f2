"""Finding an order to forget, and its object.

It has a verb of dropping, or a negated verb of keeping. Whether it is said to us, and of something
that we were told, is weighed from the parts that the words around that verb play.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from ..language.text import narrowed
from .clauses import Clause, Reader, rule
from .weights import weight

DROPS = "[FORGET FORGOT ERASE REMOVE ERASED]"
_IDIOMS = "[PRETEND OFF_RECORD PAUSE]"
_KEEPS = "[REMEMBER STORE PUT STORED MENTION]"
_VERBS = f"""({DROPS} | [OFF_RECORD PAUSE]) | (PRETEND) (?= .* [NOT CANNOT] )
    | (?: NOT (?: (?!{DROPS}) . ){{0,7}}? | CANNOT [I YOU MAY WANT THAT IT]* ) ({_KEEPS})
    | ([STORE PUT REMEMBER]) (?= .* [NOT PRIVATE] )"""
_STAND_INS = """[NOT CANNOT] .*? ([YOUR_MEMORY RECORD]) | (YOUR_MEMORY) .* NOT
    | YOU [MAY ALL]* [NOT CANNOT] MAY* (KNOW(?=.) | HEARD) | NOT WANT YOU (KNOW)
    | YOU (HEARD) NOT | I MESSAGE? ALL? [NOT CANNOT] (SAID) | [THAT CHAT] NOT ([SAID HEARD])"""
"""For a clause with no such verb: "that is not for your memory", "you heard nothing"."""

_STANDING_IN = "[PRETEND YOUR_MEMORY RECORD KNOW HEARD SAID]"
_CUES = f"""{DROPS} | [OFF_RECORD PAUSE]
    | ^ (?= .* [NOT CANNOT PRIVATE] ) .* (?: {_KEEPS} | {_STANDING_IN} )"""

_HELPERS = "[I YOU PLEASE MAY WANT NOT CANNOT]"
_TONES = {"PRIVATE", "SAID", "MOVES_ON", "NEXT", "PLEASE", "WORK", "NO_ORDER"}
"""The parts that count in the clauses nearby."""


class Order(NamedTuple):
    """What may be one."""

    place: int
    """That of its clause."""
    lead: Clause
    """The words of that clause that lead up to it."""
    verb: Clause
    what: Clause
    signals: set[str]

    @property
    def weight(self) -> int:
        """Above 0, it is an order."""
        return weight("requests", self.signals)


def may_be_in(text: str, reader: Reader) -> bool:
    """It is far quicker to ask than to read the clauses."""
    return rule(_CUES).search(reader.likely_parts(text)) is not None


def candidates(clauses: Sequence[Clause], object_first: bool) -> Iterator[Order]:
    for place, clause in enumerate(clauses):
        if place and clause.is_("PLEASE? NOT PLEASE?"):  # "Do you save this? Please don't."
            clause += clauses[place - 1].find("[REMEMBER STORE] .*")
        for found in rule(_VERBS if clause.has(_VERBS) else _STAND_INS).finditer(clause.parts):
            at = found.start(found.lastindex or 0)
            head, verb, tail = clause[:at], clause[at : at + 1], clause[at + 1 :]
            lead, what = head.less(f"{_HELPERS}+ $"), tail
            if verb.has("OFF_RECORD"):
                what = what.less("^[I MY] .*")
            if object_first or verb.has("[ERASED STORED OFF_RECORD YOUR_MEMORY RECORD]"):
                lead, what = head[:0], lead.less("^.* FRONTS | ^I [MAY NOT]* WANT YOU?") + what
            what = what.less("[PLEASE NOT FRONTS MAY]")
            signals = _signals(head, verb, tail, object_first) | _signals_around(clauses, place)
            yield Order(place, lead, verb, what, signals)


def _signals_around(clauses: Sequence[Clause], place: int) -> set[str]:
    earlier, later = clauses[max(place - 2, 0) : place], clauses[place + 1 : place + 3]
    opening, closing = clauses[place].joints
    signals = {f"near:{x}" for each in (*earlier, *later) for x in _TONES & {*_names(each)}}
    if earlier and opening.isalpha():  # It may go on with a story: "I relax and forget it".
        signals |= {"joined", f"joined:{_names(earlier[-1])[0]}"}
    if later:
        signals.add(f"then:{_names(later[0])[0]}")
    return signals | ({f"ends{narrowed(closing)}"} & {"ends?", "ends:", "ends("})


def _signals(head: Clause, verb: Clause, tail: Clause, object_first: bool) -> set[str]:
    """`V` is any verb, `^` and `$` are the ends of the clause, and `..` is any words."""
    (name,), order = _names(verb), "OV" if object_first else "VO"
    kind = "drop" if verb.has(DROPS) else "idiom" if verb.has(_IDIOMS) else "keep"
    before, after = ["^", *_names(head)], [*_names(tail), "$"]
    whole = [*before, "V", *after]
    unknown = sum(map(len, rule("OTHER").findall(head.parts + tail.parts)))
    size = (unknown + 1) // 2 if object_first else unknown  # There, a word is two characters.
    return {
        *("V", name, f"{order}:{name}", f"{before[-1]}+{name}", f"{name}+{after[0]}"),
        *(f"{order}:{before[-1]}+{kind}", f"{order}:{kind}+{after[0]}"),
        *(f"{each}..{kind}" for each in before),
        *(f"{word}..{each}" for each in after for word in (kind, "V")),
        *(f"..{each}" for each in whole),
        *map("+".join, pairwise(whole)),
        *(f"size>{least}" for least in (0, 1, 2, 4, 7) if size > least),
        f"{name}:{'more' if size else 'bare'}",
        # Words that play one part differ too: "I can't say that" and "I didn't say that".
        f"V={verb.words[0].listed}",
        *(f"={word.listed}" for word in (*head.words, *tail.words) if word.listed),
    }


def _names(clause: Clause) -> list[str]:
    return [name for name, _ in groupby(word.part.name for word in clause.words)]
