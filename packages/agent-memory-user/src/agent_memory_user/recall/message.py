"""What a query or a user's message is after, as far as its wording tells."""

import re
from dataclasses import replace
from datetime import date
from functools import cached_property

from agent_memory import Text, clock
from agent_memory.search import keywords, terms

from . import cues
from .dates import Period, periods, plain, without_dates
from .relative_dates import Days, latest_weekdays, relative_periods

_LONGEST = 1_000
"""Of a longer message, the start and the end are read. What lies between was pasted in."""


class Message:
    def __init__(self, query: Text) -> None:
        self.query = query
        self._cues: dict[re.Pattern[str], bool] = {}
        text, half = query.text, _LONGEST // 2
        self._whole = len(text) <= _LONGEST
        self.text = plain(text if self._whole else f"{text[:half]} … {text[-half:]}")
        # Which words are dates does not depend on the day.
        days, self._undated = relative_periods(self.text, clock.now().date())
        self.has_relative_date = bool(days)

    def has(self, cue: re.Pattern[str]) -> bool:
        if (known := self._cues.get(cue)) is None:
            known = self._cues[cue] = bool(cue.search(self.text))
        return known

    @cached_property
    def asks(self) -> bool:
        return self.has(cues.QUESTION)

    @cached_property
    def looks_back(self) -> bool:
        """Whether it speaks of an earlier conversation."""
        return self.has(cues.EARLIER_TALK) or self.asks_for_decision

    @cached_property
    def asks_for_decision(self) -> bool:
        return self.asks and self.has(cues.PAST_DECISION)

    @cached_property
    def asks_about_past(self) -> bool:
        return self.looks_back or (self.asks and self.has(cues.PAST))

    @cached_property
    def says_own(self) -> bool:
        return self.has(cues.OWN) and bool(cues.OWN.search(cues.ANYONE.sub(" ", self.text)))

    @cached_property
    def asks_about_user(self) -> bool:
        """Such as "Where is my key?", but not "How do I clean my oven?"."""
        own = self.has(cues.OWN_STATE) or self.has(cues.ABOUT_ME) or self.asks_about_past
        return self.looks_back or (
            self.asks and self.says_own and own and not self.has(cues.HOW_TO)
        )

    @cached_property
    def periods(self) -> list[Period]:
        return periods(self._undated)

    def relative_days(self, today: date) -> list[Days]:
        days = relative_periods(self.text, today).periods if self.has_relative_date else []
        if self.asks_about_past and not self.periods:
            days += latest_weekdays(self._undated, today)
        return days

    @cached_property
    def words(self) -> Text:
        """The query without the words of its relative dates."""
        return self._only(self._undated) if self.has_relative_date else self.query

    @cached_property
    def words_said(self) -> Text:
        """`words`, and without those that only point to a conversation, such as "discussed"."""
        if self.looks_back:
            return self._only(cues.TALKING.sub(" ", self._undated))
        return self.words

    @cached_property
    def _dateless(self) -> str:
        return without_dates(self._undated) if self.periods else self._undated

    @cached_property
    def subject(self) -> list[str]:
        """The keywords that say what it is about. "What did we discuss in May?" has none."""
        return telling(terms(cues.FILLER.sub(" ", cues.TALKING.sub(" ", self._dateless))))

    @cached_property
    def substance(self) -> list[str]:
        """`subject`, less greetings, thanks and their like."""
        return telling(terms(cues.NO_SUBJECT.sub(" ", self._dateless)))

    def _only(self, text: str) -> Text:
        if not self._whole:
            return self.query
        found = terms(text)
        # What is left of "what about yesterday?" is nothing to search for.
        return replace(self.query, terms=found if telling(found) else [])


_latest: list[Message] = []


def read(query: Text) -> Message:
    """One model call asks several things about the same query, so the last reading is kept."""
    for message in _latest[:]:
        if message.query is query:
            return message
    _latest[:] = [message := Message(query)]
    return message


def telling(found: list[str]) -> list[str]:
    """The distinct terms that are not common, nor pairs of characters with a common one."""
    # With one uncommon term added, `keywords` never falls back on the common ones.
    *uncommon, _ = keywords([*found, " "])
    common = set(found).difference(uncommon)
    return [term for term in uncommon if term.isascii() or common.isdisjoint(term)]
