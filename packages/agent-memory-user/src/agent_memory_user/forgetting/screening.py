"""Deciding what a model may see of new turns, from their own words and the turns before them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, ParamSpec, TypeVar

from agent_memory import Transaction

from ..language import Languages
from ..language.text import spans
from ..results import Turn
from ..tables import turns, withheld
from ..tables.turns import TOOL, Stored
from ..tables.withheld import FORGOTTEN, NEXT, OFF_RECORD, REPLY, REQUEST, SECRET, VALUE, Span
from . import requests, secrets, values, words
from .requests import Reach, Request
from .topics import Topic, sentences_of, terms
from .words import Words

_RECENT = 6
"""How far a turn may be from the message that it answers, where several agents answer."""

_REMEMBERED = 50
"""How many withheld turns, sentences and secrets of a conversation a reply is compared with."""


_MASK = "***"

P = ParamSpec("P")
T = TypeVar("T")


def showable(text: str, languages: Languages) -> str:
    """The text, less its secrets, and less requests to forget with what they are about."""
    own = words.of(languages)
    hidden = [*_secret_spans(secrets.find(text, own)), *_request_spans(requests.find(text, own))]
    return text if (left := withheld.left(text, hidden)) is None else left.strip()


def holds_secret(text: str, languages: Languages) -> bool:
    """Whether the text gives a secret away."""
    return bool(secrets.find(text, words.of(languages)).values)


class Context(NamedTuple):
    """The turns of a session that bear on the next ones."""

    recent: Sequence[Stored] = ()
    withheld: Sequence[Stored] = ()


def context_of(tx: Transaction, user_id: str, new: Sequence[Stored]) -> dict[str, Context]:
    """For each session of these turns."""
    firsts = {each.turn.session_id: each.turn for each in reversed(new)}
    answered = {each.turn.session_id for each in new if not each.is_by_a_person}
    return {
        session_id: Context(
            turns.before(tx, user_id, turn, _RECENT, withheld=False),
            turns.before(tx, user_id, turn, _REMEMBERED, withheld=True)
            if session_id in answered
            else (),
        )
        for session_id, turn in firsts.items()
    }


class Screened(NamedTuple):
    stored: Stored
    requests: Sequence[Request] = ()
    """What it asks of earlier turns and of memories."""


class Screener:
    """It remembers its work, so turns that it screens again after others cost no new analysis."""

    def __init__(self, languages: Languages) -> None:
        self.words = words.of(languages)
        self._done: dict[object, Any] = {}

    def screen(self, new: Iterable[Stored], contexts: dict[str, Context]) -> list[Screened]:
        """Each turn, in the order in which they were said, with what must be withheld of it."""
        sessions: dict[str, _Session] = {}
        screened = []
        for stored in new:
            if (session_id := stored.turn.session_id) not in sessions:
                sessions[session_id] = _Session(self, self.words)
                sessions[session_id].catch_up(contexts.get(session_id, Context()))
            screened.append(sessions[session_id].next(stored))
        return screened

    def once(self, analyse: Callable[P, T], *args: P.args, **options: P.kwargs) -> T:
        if (key := (analyse, *args, *options.items())) not in self._done:
            self._done[key] = analyse(*args, **options)
        result: T = self._done[key]
        return result


@dataclass
class _Session:
    screener: Screener
    words: Words
    recent: list[Stored] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    unsaid: list[str] = field(default_factory=list)
    """The withheld sentences. Only the last few are ever analysed."""

    def catch_up(self, context: Context) -> None:
        self.recent = list(context.recent)
        for stored in context.withheld or context.recent:
            self._note(stored)

    def next(self, stored: Stored) -> Screened:
        if stored.turn.speaker == TOOL:
            stored = stored._replace(turn=self._masked(stored.turn))
            return Screened(stored.less(self._of_reply(stored.turn.text)))
        text = stored.turn.text
        if stored.is_by_a_person:
            is_first = not any(x.is_by_a_person and x.turn.text != text for x in self.recent)
            asked = self.screener.once(requests.find, text, self.words, is_first=is_first)
            hidden, wanted = [*_request_spans(asked), *self._of_message(text)], asked.requests
        else:
            found = self.screener.once(secrets.find, text, self.words)
            hidden, wanted = [*_secret_spans(found), *self._of_reply(text)], []
        stored = stored.less(hidden) if hidden else stored
        self.recent = [*self.recent[1 - _RECENT :], stored]
        self._note(stored)
        return Screened(stored, wanted)

    def _of_message(self, text: str) -> Iterator[Span]:
        # Each agent that gets a message may record it for itself.
        earlier = [each for each in self.recent if each.turn.text != text]
        asked = _last_message(earlier)
        if self._is_off_record() and not requests.resumes(text, self.words):
            yield withheld.whole(OFF_RECORD)
        if asked and asked.has(NEXT):
            yield withheld.whole(FORGOTTEN)
        leading = tuple(values.question(x.for_a_model(), self.words) for x in earlier[:-3:-1])
        found = self.screener.once(secrets.find, text, self.words, leading if any(leading) else ())
        yield from (*_secret_spans(found), *self._repeats_of_secrets(text))

    def _of_reply(self, text: str) -> Iterator[Span]:
        asked = _last_message(self.recent)
        if self._is_off_record():
            yield withheld.whole(OFF_RECORD)
        elif asked and _silences_its_reply(asked):
            yield withheld.whole(REPLY)
        elif topics := [self.screener.once(Topic, each, self.words) for each in self.unsaid]:
            known = self.screener.once(terms, asked.for_a_model() if asked else "")
            for each in self.screener.once(sentences_of, text):
                if any(topic.is_repeated_by(each, known) for topic in topics):
                    yield Span(each.start, each.stop, REPLY)
        yield from self._repeats_of_secrets(text)

    def _repeats_of_secrets(self, text: str) -> Iterator[Span]:
        if repeated := [value for value in self.values if value in text]:
            for start, stop in spans(text):
                if any(value in text[start:stop] for value in repeated):
                    yield Span(start, stop, SECRET)

    def _masked(self, turn: Turn) -> Turn:
        """A call is our own record, so its secrets are never stored, and the rest stays useful."""
        found = self.screener.once(secrets.find, turn.text, self.words, is_code=True).values
        self.values += (turn.text[start:stop] for start, stop in found if stop - start >= 4)
        del self.values[:-_REMEMBERED]
        kept, at = [], 0
        for start, stop in sorted(found):
            kept += [turn.text[at:start], _MASK] if at <= start < stop else []
            at = max(at, stop) if start < stop else at
        text = "".join([*kept, turn.text[at:]])
        for value in self.values:
            text = text.replace(value, _MASK)
        return replace(turn, text=text)

    def _is_off_record(self) -> bool:
        return bool(self.recent) and self.recent[-1].has(OFF_RECORD)

    def _note(self, stored: Stored) -> None:
        """Remember what later replies must not repeat."""
        for start, stop, cause in stored.withheld[:_REMEMBERED]:
            text = stored.turn.text[start:stop]
            if cause == VALUE and len(text) >= 4:
                self.values.append(text)
            elif cause in (FORGOTTEN, REQUEST, OFF_RECORD) and (
                stored.is_by_a_person or cause == FORGOTTEN
            ):
                self.unsaid += (text[a:b] for a, b in spans(text)[:_RECENT])
        del self.values[:-_REMEMBERED], self.unsaid[:-_REMEMBERED]


def _last_message(recent: Sequence[Stored]) -> Stored | None:
    return next((each for each in reversed(recent) if each.is_by_a_person), None)


def _silences_its_reply(asked: Stored) -> bool:
    """ "I have forgotten your diagnosis" need share no word with the message that it answers."""
    return asked.has(REQUEST) or withheld.whole(FORGOTTEN) in asked.withheld


def _secret_spans(found: secrets.Found) -> Iterator[Span]:
    yield from (Span(*place, VALUE) for place in found.values)
    yield from (Span(*place, SECRET) for place in found.sentences)


def _request_spans(asked: requests.Asked) -> Iterator[Span]:
    yield from (Span(*place, REQUEST) for place in asked.covered)
    for reach, cause in ((Reach.NEXT, NEXT), (Reach.FROM_NOW, OFF_RECORD)):
        if any(reach in request.reaches for request in asked.requests):
            yield Span(0, 0, cause)
