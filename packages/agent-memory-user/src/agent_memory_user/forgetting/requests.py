"""Finding a user's requests to forget, and what each is about."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..language.privacy import Reach, RequestWords
from ..language.text import compiled, narrowed, spans
from .topics import Sentence, Topic, sentences_of, telling, terms
from .words import Words, either, has_cue

_EDGE = 1000
"""Characters read at each end of a message. What lies between was pasted, and asks nothing."""

_MOST_REQUESTS = 10
_QUOTED = re.compile(
    r'```.*?```|"[^"\n]{1,300}"|“[^“”]{1,300}”|[《「][^《「》」]{1,300}[》」]', re.DOTALL
)


class Subject:
    """What a request names, as in "forget my brother"."""

    def __init__(self, text: str, phrases: Sequence[str], words: Words) -> None:
        self._topic, self._phrases = Topic(text, words), phrases
        self.searches = [terms(phrase) for phrase in phrases] or [self._topic.key]
        """A sentence about it has all terms of one of these or, loosely, half of them."""

    def is_in(self, sentence: Sentence, *, loosely: bool = False) -> bool:
        if self._phrases:
            return any(phrase in narrowed(sentence.text).lower() for phrase in self._phrases)
        key = self._topic.key
        return bool(key) and len(key & sentence.terms) * (1 + loosely) >= len(key)


class Request(NamedTuple):
    """What a message asks of other messages. With a subject, `LAST` is a guess to fall back on."""

    reaches: frozenset[Reach]
    subject: Subject | None = None


class Asked(NamedTuple):
    requests: list[Request]
    covered: list[tuple[int, int]]
    """The requests' own sentences, and what they are about in the same message."""


def find(text: str, words: Words) -> Asked:
    asked = Asked([], [])
    for start, stop, order, request in _orders(text, words):
        reaches, subject = request
        before = text[max(0, order[0] - _EDGE) : order[0]]
        after = text[order[1] : order[1] + _EDGE]
        earlier = sentences_of(text[:start]) if subject else []
        named = about(earlier, [each for each in earlier if subject and subject.is_in(each)], words)
        asked.covered.extend([(start, stop), *((each.start, each.stop) for each in named)])
        if Reach.AROUND in reaches and tells_something(f"{before}\n{after}", words):
            asked.covered.append((0, len(text)))
            reaches -= {Reach.LAST, Reach.NEXT}
        elif Reach.BEFORE in reaches and (named or tells_something(before, words)):
            asked.covered.extend([] if named else [(0, stop)])
            reaches -= {Reach.LAST}
        if reaches & {Reach.SO_FAR, Reach.EVERYTHING}:
            asked.covered.append((0, stop))
        if reaches & {Reach.NEXT, Reach.FROM_NOW} or after.startswith((":", "：")):
            asked.covered.append((start, len(text)))
        asked.requests.append(Request(reaches, subject))
        if len(asked.requests) == _MOST_REQUESTS:
            break
    return asked


def resumes(text: str, words: Words) -> bool:
    """Whether the user lets the conversation be remembered again."""
    pattern = either(f"(?:{each.opens})(?:{each.resumes})" for each in words.requests)
    return any(pattern.search(narrowed(text[a:b])) for a, b in spans(text[:_EDGE]))


def tells_something(text: str, words: Words) -> bool:
    asides = either(each.asides for each in words.requests)
    return bool(telling(asides.sub(" ", narrowed(text[: 2 * _EDGE])), words))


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
                    if not any(a < place[0] + 1 < b for a, b in quoted):
                        yield start, stop, place, request


def _read_of(start: int, stop: int, length: int) -> list[tuple[int, int]]:
    """The parts of a sentence that lie at the edges of its message."""
    edges = [(0, length)] if length <= 2 * _EDGE else [(0, _EDGE), (length - _EDGE, length)]
    return [(max(start, a), min(stop, b)) for a, b in edges if max(start, a) < min(stop, b)]


def _in_sentence(
    sentence: str, own: RequestWords, words: Words
) -> Iterator[tuple[re.Match[str], Request]]:
    if not has_cue(sentence.lower(), own):
        return
    fillers = rf"(?:{own.fillers}|[\s,])"
    for pattern in (*own.orders, *own.weak_orders):
        for order in compiled(f"(?:{own.opens})(?:{pattern})").finditer(sentence):
            what, in_memory = compiled(own.memory).subn("", order["what"] or "")
            what = compiled(rf"^{fillers}++|{fillers}++$").sub("", what)
            if pattern in own.orders or in_memory or compiled(own.speech).search(what):
                reaches = (
                    x for x, objects in own.reaches.items() if compiled(objects).fullmatch(what)
                )
                request = Request(frozenset(reaches))
                if not request.reaches or Reach.BEFORE in request.reaches:
                    request = request._replace(subject=_subject(what, own, words))
                if any(request):
                    yield order, request


def _subject(what: str, own: RequestWords, words: Words) -> Subject | None:
    for pattern in own.subjects:
        if found := compiled(pattern).fullmatch(what):
            text = found["subject"]
            told = (x.split("|") for kind, x in own.kinds.items() if compiled(kind).fullmatch(text))
            subject = Subject(text, next(told, ()), words)
            return subject if any(subject.searches) else None
    return None
