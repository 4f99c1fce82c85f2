"""What a query or a user's message is after."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import tzinfo

from agent_memory import Text, clock
from agent_memory.search import keywords, terms

from ..language import Languages, dates, talk

_REMARK = 50


class Query:
    """A text as it was read.

    Attributes:
        words: The text with the terms that are searched for.
        context: Further terms that count for less: of the exchange before, or of what was pasted.
        is_keywords: Whether it is words to look for, and no question.
        is_remark: Whether it is short, and does not seem to ask.
        has_subject: Whether it says more than a date.
    """

    def __init__(
        self, text: Text, languages: Languages, zone: tzinfo, before: Text | None = None
    ) -> None:
        self.text, self.before, self.zone, self.languages = text, before, zone, languages
        own = talk.question_in(text.text, languages)
        self.today = clock.now().astimezone(zone).date()
        self.dates = dates.named(own, self.today, [each.dates for each in languages if each.dates])
        self.asks = talk.asks(own, languages)
        self.is_small_talk = talk.is_small_talk(own, languages)
        self.is_remark = not self.asks and len(own.encode()) <= _REMARK
        self.may_be_thanks = talk.may_be_thanks(own, languages)
        self.has_subject = not talk.says_nothing(self.dates.undated, languages)
        self.words = text
        if self.dates.relative or own != text.text:
            self.words = replace(text, terms=terms(self.dates.rest) if self.has_subject else [])
        self.keywords = keywords(self.words.terms)
        # Common words are keywords only where there is no other, as there is with one added.
        self.has_keywords = len(keywords([*self.words.terms, " "])) > 1
        self.is_keywords = not (self.asks or self.dates.relative)
        pasted = text.terms if own != text.text else []
        self.context: Sequence[str] = keywords([*(before.terms if before else []), *pasted])
