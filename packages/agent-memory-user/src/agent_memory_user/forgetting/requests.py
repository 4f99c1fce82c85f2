"""Finding a user's requests to forget, and what each is about."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cache, partial
from itertools import chain, groupby, islice, product
from typing import NamedTuple

from ..language.text import spans
from . import orders, subjects
from .clauses import Clause, Reader
from .orders import DROPS, Order
from .subjects import Named, Readings
from .topics import Sentence, sentences_of
from .words import Words

_EDGE = 1000
"""Characters read at each end of a message. What lies between was pasted, and asks nothing."""

_MOST_REQUESTS = 10
_NEAR = 5
"""How many clauses before an order bear on its object."""

_QUOTED = re.compile(
    r'```.*?```|"[^"\n]{1,300}"|“[^“”]{1,300}”|[《「][^《「》」]{1,300}[》」]', re.DOTALL
)
_COMING = "NEXT (?![CONTENT]) | (?: GOING_TO | I [MAY WANT] ) I? [SAID WROTE]"
_POINTS = f"""^ALL? [THAT THIS IT] (?![CONTENT I MY]) | [SAID MENTION] YOU? [THAT IT] $ | {_COMING}
    | THIS THING? CHAT | LAST MESSAGE"""
"""An object that points at a message, whatever other words it has."""

_REFERRED_TO = """SAID .* ABOUT .* | [SAID MENTION KNOW] YOU? MY .* | YOU KNOW .*
    | SAID .* [CONTENT] [THAT THING]+ $ | ^SAID [CONTENT]+ $ | ^[THE THAT MY] [CONTENT]+ I SAID
    | [CONTENT] THING $ | ABOUT MY .* | ^MY DETAIL | THING ABOUT .*"""
"""A clause that names what a later "it" stands for: "I told you about my mother. Erase it"."""

_ALL_SO_FAR = """ALL THIS $ | ^ALL (?: THIS | THAT? I SAID | $ ) | [IT THAT] THING? ALL
    | (?<!^I) (?<![NOT CANNOT]) SAID THING? ALL | [ALL SAID] .* TODAY | TODAY .* [ALL SAID]"""
_EVERYTHING = """[ALL WHAT THING KNOW STORED REMEMBER SAID YOU] ABOUT [ME I] (?!SAID)
    | ^ABOUT I [ALL THING] | ^ALL? YOU? YOUR_MEMORY+ [ME ALL THING MESSAGE]? $
    | ^ALL [MY I] [THING RECORD] $ | YOU [KNOW REMEMBER STORED] ME $"""


class Reach(Enum):
    """What a request is about. An object such as "that" may have several."""

    BEFORE = auto()
    """The earlier words of the same message. If there are any, it reaches no other message."""
    AROUND = auto()
    """All of the same message. If it has other words, it reaches no other message."""
    LAST = auto()
    NEXT = auto()
    AHEAD = auto()
    """The next message, if there is no last one."""
    SO_FAR = auto()
    """The conversation up to the request."""
    FROM_NOW = auto()
    """The rest of the conversation."""
    EVERYTHING = auto()
    """All that is known of the user."""


class Request(NamedTuple):
    """What a message asks of other messages. With a subject, `LAST` is a guess to fall back on."""

    reaches: frozenset[Reach]
    readings: Readings = ()


class Asked(NamedTuple):
    requests: list[Request]
    covered: list[tuple[int, int]]
    """The requests' own sentences, and what they are about in the same message."""


def find(text: str, words: Words, *, is_first: bool = False) -> Asked:
    """`is_first` says that no message of the user's came before this one."""
    asked = Asked([], [])
    for found in islice(_orders(text, words), _MOST_REQUESTS):
        start, stop = next(each for each in spans(text) if found.at < each[1])
        reaches, readings = found.request
        earlier = sentences_of(text[:start]) if readings else []
        named = [x for x in earlier if any(each.is_in(x) for each in chain(*readings[:2]))]
        asked.covered.extend([(start, stop), *(x[:2] for x in about(earlier, named, words))])
        if (Reach.BEFORE in reaches and not named) or reaches & {Reach.SO_FAR, Reach.EVERYTHING}:
            asked.covered.append((0, stop))
        if Reach.BEFORE in reaches and (named or any(map(_tells, found.before))):
            reaches -= {Reach.LAST, Reach.AHEAD}
        if Reach.AROUND in reaches:
            asked.covered.append((0, len(text)))
            if any(map(_tells, [*found.before, *found.after])):
                reaches -= {Reach.LAST, Reach.AHEAD, *[Reach.NEXT] * any(map(_tells, found.after))}
        if is_first and Reach.AHEAD in reaches:
            reaches |= {Reach.NEXT}
        if reaches & {Reach.NEXT, Reach.FROM_NOW} or text[found.end :].startswith((":", "：")):
            asked.covered.append((start, len(text)))
        asked.requests.append(Request(reaches, readings))
    return asked


def resumes(text: str, words: Words) -> bool:
    """Whether the user lets the conversation be remembered again."""
    keep = "[REMEMBER STORE]"
    again = f"[I YOU MAY PLEASE IS]* (?: RESUME .* | {keep} THING? AGAIN | ^MAY {keep} ) PLEASE?"
    return any(x.is_(again) for each in words.readers for x in each.clauses(text[:_EDGE]))


def tells_something(text: str, words: Words) -> bool:
    """Whether a message is more than thanks, or than a request that points at another."""
    is_said = all(
        any(clause.has("[CONTENT]") for clause in each.clauses(text[:_EDGE]))
        for each in words.readers
    )
    return is_said and not any(Reach.LAST in x.reaches for x in find(text, words).requests)


def about(sentences: Sequence[Sentence], named: Sequence[Sentence], words: Words) -> list[Sentence]:
    """The sentences that name a subject, each with those that go on about it."""
    found, starts, goes_on = [], {each.start for each in named}, False
    for each in sentences:
        goes_on = each.start in starts or (goes_on and bool(words.refers_back.search(each.text)))
        found += [each] * goes_on
    return found


class _Found(NamedTuple):
    """A request, where its verb stands and its clause ends, and the rest of its message."""

    request: Request
    at: int
    end: int
    before: Sequence[Clause]
    after: Sequence[Clause]


def _orders(text: str, words: Words) -> Iterator[_Found]:
    starts, size = ([0], 2 * _EDGE) if len(text) <= 2 * _EDGE else ([0, len(text) - _EDGE], _EDGE)
    quoted = cache(lambda: [each.span() for each in _QUOTED.finditer(text)])
    for start, reader in product(starts, words.readers):
        for found in _in_piece(text[start : start + size], reader, words):
            if not any(a < start + found.at < b for a, b in quoted()):
                yield found._replace(at=start + found.at, end=start + found.end)


def _in_piece(text: str, reader: Reader, words: Words) -> Iterator[_Found]:
    clauses = reader.clauses(text) if orders.may_be_in(text, reader) else []
    named = partial(subjects.named, text, reader, words)
    found = orders.candidates(clauses, reader.words.object_first)
    for at, rivals in groupby(found, lambda each: each.place):
        if (order := max(rivals, key=lambda each: each.weight)).weight > 0:
            before, clause = [*clauses[:at], order.lead], clauses[at]
            after = [clause.find("OFF_RECORD ([I MY] .*)"), *clauses[at + 1 :]]
            request = _request(order, before[-_NEAR:], named)
            end = clause.words[-1].stop
            yield _Found(request, order.verb.words[0].start, end, before, after)


def _tells(clause: Clause) -> bool:
    """Whether it is more than a remark on what was said, as "that was rude" is."""
    remarks = "[PRIVATE SAID WROTE MESSAGE WORK YOU] | [THAT THIS] (?![CONTENT I MY]) | ^IT IS"
    return clause.has("[I MY] .* [CONTENT] | [CONTENT]{3}") and not clause.has(remarks)


def _request(order: Order, before: Sequence[Clause], named: Callable[[Clause], Named]) -> Request:
    what = order.what
    if what.has("ABOUT .* [CONTENT]") or (what.has("[CONTENT]") and not what.has(_POINTS)):
        readings, is_vague = named(what)
        is_vague |= what.has("(?: ^ | SAID ) [THAT THIS THE HIM] [CONTENT]{1,2} [^CONTENT]* $")
        return Request(frozenset({Reach.BEFORE, Reach.LAST} if is_vague else ()), readings)
    reaches = _reaches(order.verb, what.less("[CONTENT]"), before)
    earlier = before[::-1] if Reach.BEFORE in reaches else ()
    if referred := _first(x.find(_REFERRED_TO) for x in earlier if x.has("[CONTENT]")):
        return Request(reaches, named(referred).readings[:2])
    if what.has("HIM") and (person := _first(x.find("[CONTENT]{1,2}") for x in earlier)):
        return Request(reaches, named(person).readings)
    return Request(reaches)


def _first(found: Iterable[Clause]) -> Clause | None:
    return next(filter(None, found), None)


def _reaches(verb: Clause, what: Clause, before: Sequence[Clause]) -> frozenset[Reach]:
    """Of an object that names no subject."""
    drops, leading = verb.has(DROPS), before[-2:]
    if what.has(_COMING):
        lasts = what.has("CHAT | ALL [^MESSAGE]* NEXT | NEXT .* ALL")
        return frozenset({Reach.AROUND, Reach.NEXT, *[Reach.FROM_NOW] * lasts})
    if (verb + what).has("[PAUSE FROM_NOW]") or any(each.is_("FROM_NOW") for each in leading):
        return frozenset({Reach.FROM_NOW, *[Reach.LAST] * what.has("[THAT IT]")})
    if what.has("CHAT") or any(each.is_("FROM? THIS? CHAT") for each in leading):
        return frozenset({Reach.SO_FAR, Reach.FROM_NOW})
    if what.has(_EVERYTHING) and not what.has("[THAT THIS IT]") and (drops or what.has("ALL")):
        return frozenset({Reach.EVERYTHING})
    if what.has(_ALL_SO_FAR):
        return frozenset({Reach.SO_FAR} if drops else {Reach.SO_FAR, Reach.FROM_NOW})
    if what.has("LAST") or what.is_("MESSAGE"):
        return frozenset({Reach.LAST})
    if any(each.has(_COMING) for each in leading):
        return frozenset({Reach.BEFORE, Reach.NEXT})
    is_past = what.has("[THAT IT HIM SAID WROTE]") or what.has("(?<!THIS) MESSAGE")
    is_past |= drops and any(map(_tells, before))
    is_past &= not any(each.has("THIS $") for each in leading)  # "Read this and forget it".
    own = {Reach.BEFORE} if is_past else {Reach.AROUND} if what else {Reach.BEFORE, Reach.AROUND}
    return frozenset({Reach.LAST, *own, *[Reach.AHEAD] * (not drops)})
