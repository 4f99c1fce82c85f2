"""The privacy words of all installed languages together."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache

from ..language import Languages
from ..language.privacy import NEVER, SecretWords
from ..language.secret_names import OTHER_LANGUAGES
from ..language.text import compiled
from .clauses import Reader


class Words:
    """People mix languages, so each pattern here is that of any. It is compiled at first use."""

    def __init__(self, languages: Languages) -> None:
        self._each = [language.privacy for language in languages if language.privacy]
        self.readers = [Reader(each.requests) for each in self._each]
        self.secrets = [*(each.secrets for each in self._each), OTHER_LANGUAGES]
        self.common = languages.common_words

    @cached_property
    def framing(self) -> re.Pattern[str]:
        return _any(each.framing for each in self._each)

    @cached_property
    def personal(self) -> re.Pattern[str]:
        return _any(each.personal for each in self._each)

    @cached_property
    def refers_back(self) -> re.Pattern[str]:
        return _any(each.refers_back for each in self._each)

    @cached_property
    def gap(self) -> re.Pattern[str]:
        """What stands between a secret's name and its value. It always matches."""
        links = _any(each.links for each in self.secrets if each.links).pattern
        return compiled(rf"(?P<link>[\"']? ?(?:=>|[:=]) ?|(?:{links}):? ?)|\s?")

    @cached_property
    def ordinary(self) -> re.Pattern[str]:
        return _any(each.ordinary for each in self.secrets)

    @cached_property
    def ends(self) -> re.Pattern[str]:
        return _any([r"\s*(?:$|[,;.!?。)\]}\"'&])", *(each.ends for each in self.secrets)])

    @cached_property
    def earlier_clauses(self) -> re.Pattern[str]:
        return compiled(f"(?s:.*)(?=[,;]|{_any(each.joins for each in self.secrets).pattern})")

    @cached_property
    def label_at_the_end(self) -> re.Pattern[str]:
        return _any(rf"(?:{each.labels})\W{{0,4}}\Z" for each in self.secrets)

    @cached_property
    def announces(self) -> re.Pattern[str]:
        return _any([r"[:?]\s?\s?\Z", *(each.announces for each in self.secrets)])


of = lru_cache(maxsize=8)(Words)


def has_cue(lowered: str, words: SecretWords) -> bool:
    """Far quicker than a pattern, and most texts have none."""
    return any(map(lowered.__contains__, words.cues))


def _any(patterns: Iterable[str]) -> re.Pattern[str]:
    return compiled("|".join(patterns) or NEVER)
