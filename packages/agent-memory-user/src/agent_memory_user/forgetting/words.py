"""The privacy words of all installed languages together."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache, reduce

from ..language import Languages
from ..language.privacy import Cue, Part
from ..language.text import NEVER, compiled
from .clauses import Reader
from .lexicon import Lexicon


class Words:
    """People mix languages, so each pattern here is that of any. It is compiled at first use."""

    def __init__(self, languages: Languages) -> None:
        self._each = [language.privacy for language in languages if language.privacy]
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
    def readers(self) -> list[Reader]:
        return list(map(Reader, self._each))

    @cached_property
    def cues(self) -> Lexicon[Cue]:
        def fold(text: str) -> str:
            return reduce(lambda folded, each: each.fold(folded), self._each, text)

        common = [*self.common, *(x.requests.parts.get(Part.FILLER, "") for x in self._each)]
        lists = [(Cue.PLAIN, " ".join(common))]
        lists += (listed for each in self._each for listed in each.secrets.items())
        return Lexicon(lists, {Cue.PASSWORD}, fold)


of = lru_cache(maxsize=8)(Words)


def _any(patterns: Iterable[str]) -> re.Pattern[str]:
    return compiled("|".join(patterns) or NEVER)
