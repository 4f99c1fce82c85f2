"""Finding a user's requests to forget, and what each is about."""

import re
import string
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from ..language.privacy import Reach, RequestWords
from ..language.text import compiled, narrowed, spans
from .topics import Sentence, Topic, sentences_of, telling, terms
from .words import Words, has_cue

_EDGE = 1000
"""Characters read at each end of a message. What lies between was pasted, and asks nothing."""

_MOST_REQUESTS = 10
_LONGEST_OBJECT = 150
_CLAUSE_END = re.compile(r"[,;.!?。\n]")
_SIGNS = f"{string.punctuation} “《「"
_QUOTED = re.compile(
    r'```.*?```|"[^"\n]{1,300}"|“[^“”]{1,300}”|[《「][^《「》」]{1,300}[》」]', re.DOTALL
)


class Subject(NamedTuple):
    """One way to tell the sentences about what a request names, as in "forget my brother"."""

    terms: frozenset[str]
    at_least: int
    phrase: str = ""

    def is_in(self, sentence: Sentence) -> bool:
        has_terms = len(self.terms & sentence.terms) >= self.at_least > 0
        return has_terms and self.phrase in narrowed(sentence.text).lower()


Readings = Sequence[Sequence[Subject]]
"""From the narrowest to the widest. The first by which anything was said counts."""


class Request(NamedTuple):
    """What a message asks of other messages. With a subject, `LAST` is a guess to fall back on."""

    reaches: frozenset[Reach]
    readings: Readings = ()


class Asked(NamedTuple):
    requests: list[Request]
    covered: list[tuple[int, int]]
    """The requests' own sentences, and what they are about in the same message."""


def find(text: str, words: Words) -> Asked:
    asked = Asked([], [])
    for start, stop, order, request in _orders(text, words):
        reaches, readings = request
        before = text[max(0, order[0] - _EDGE) : order[0]]
        after = text[order[1] : order[1] + _EDGE]
        earlier = sentences_of(text[:start]) if readings else []
        named = [x for x in earlier if any(each.is_in(x) for each in chain(*readings[:2]))]
        asked.covered.extend([(start, stop), *(x[:2] for x in about(earlier, named, words))])
        if Reach.BEFORE in reaches and not named:
            asked.covered.append((0, stop))
        if Reach.BEFORE in reaches and (named or tells_something(before, words)):
            reaches -= {Reach.LAST}
            readings = readings or _told_before(before, words)
        if Reach.AROUND in reaches and tells_something(f"{before}\n{after}", words):
            asked.covered.append((0, len(text)))
            reaches -= {Reach.LAST, Reach.NEXT}
        if reaches & {Reach.SO_FAR, Reach.EVERYTHING}:
            asked.covered.append((0, stop))
        if reaches & {Reach.NEXT, Reach.FROM_NOW} or after.startswith((":", "：")):
            asked.covered.append((start, len(text)))
        asked.requests.append(Request(reaches, readings))
        if len(asked.requests) == _MOST_REQUESTS:
            break
    return asked


def _told_before(before: str, words: Words) -> Readings:
    """What "that" stands for in "I told you about my mother. Forget that." It must fit closely."""
    clause = _CLAUSE_END.split(narrowed(before).strip(" ,;.!?。\n"))[-1]
    found = (_readings(_bare(clause, own), own, words) for own in words.requests)
    return next(filter(None, found), ())[:1]


def resumes(text: str, words: Words) -> bool:
    """Whether the user lets the conversation be remembered again."""
    return any(words.resumes.search(narrowed(text[a:b])) for a, b in spans(text[:_EDGE]))


def tells_something(text: str, words: Words) -> bool:
    return bool(telling(words.asides.sub(" ", narrowed(text[: 2 * _EDGE])), words))


def about(sentences: Sequence[Sentence], named: Sequence[Sentence], words: Words) -> list[Sentence]:
    """The sentences that name a subject, each with those that go on about it."""
    found, starts, goes_on = [], {each.start for each in named}, False
    for each in sentences:
        goes_on = each.start in starts or (goes_on and bool(words.refers_back.search(each.text)))
        found += [each] * goes_on
    return found


def _orders(text: str, words: Words) -> Iterator[tuple[int, int, tuple[int, int], Request]]:
    """Each order to forget: the start and stop of its sentence, its own place, and what it asks."""
    lowered = (text if len(text) <= 2 * _EDGE else text[:_EDGE] + text[-_EDGE:]).lower()
    if not (cued := [each for each in words.requests if has_cue(lowered, each)]):
        return
    quoted = [each.span() for each in _QUOTED.finditer(text)]
    for start, stop in spans(text):
        for first, last in _read_of(start, stop, len(text)):
            sentence = narrowed(text[first:last]).rstrip()
            for each in cued:
                for order, request in _in_sentence(sentence, each, words):
                    place = first + order.start(), first + order.end()
                    begins = place[1] - len(order[0].lstrip(_SIGNS))
                    if not any(a < begins < b for a, b in quoted):
                        yield start, stop, place, request


def _read_of(start: int, stop: int, length: int) -> list[tuple[int, int]]:
    """The parts of a sentence that lie at the edges of its message."""
    edges = [(0, length)] if length <= 2 * _EDGE else [(0, _EDGE), (length - _EDGE, length)]
    return [(max(start, a), min(stop, b)) for a, b in edges if max(start, a) < min(stop, b)]


def _in_sentence(
    sentence: str, own: RequestWords, words: Words
) -> Iterator[tuple[re.Match[str], Request]]:
    any_order = "|".join((*own.orders, *own.weak_orders)).replace("(?P<what>", "(?:")
    if not (has_cue(sentence.lower(), own) and _opened(any_order, own).search(sentence)):
        return
    for pattern in (*own.orders, *own.weak_orders):
        for order in _opened(pattern, own).finditer(sentence):
            what, in_memory = compiled(own.memory).subn("", order["what"] or "")
            what = _bare(what, own)
            if pattern in own.orders or in_memory or compiled(own.speech).search(what):
                reaches = (
                    x for x, objects in own.reaches.items() if compiled(objects).fullmatch(what)
                )
                request = Request(frozenset(reaches))
                if not request.reaches or Reach.BEFORE in request.reaches:
                    request = request._replace(readings=_readings(what, own, words))
                if any(request):
                    yield order, request


def _opened(order: str, own: RequestWords) -> re.Pattern[str]:
    return compiled(f"(?:{own.opens})(?:{order})")


def _bare(what: str, own: RequestWords) -> str:
    fillers = rf"(?:{own.fillers}|[\s,])"
    return compiled(rf"^{fillers}++|{fillers}++$").sub("", what[-_LONGEST_OBJECT:])


def _readings(what: str, own: RequestWords, words: Words) -> Readings:
    found = next(filter(None, (compiled(each).fullmatch(what) for each in own.subjects)), None)
    if found is None:
        return ()
    for kind, phrases in own.kinds.items():
        if compiled(kind).fullmatch(found["subject"]):
            return [[Subject(terms(x), len(terms(x)), x) for x in phrases.split("|")]]
    topic = Topic(found["subject"], words)
    if not (count := len(topic.key)):
        return ()
    wanted = (topic.whole, len(topic.whole)), (topic.key, count), (topic.key, (count + 1) // 2)
    return [[Subject(*each)] for each in wanted]
