"""The privacy words of all installed languages together."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from ..language import Languages
from ..language.privacy import NEVER, RequestWords, SecretWords
from ..language.secret_names import OTHER_LANGUAGES
from ..language.text import compiled


class Words(NamedTuple):
    requests: list[RequestWords]
    secrets: list[SecretWords]
    framing: re.Pattern[str]
    personal: re.Pattern[str]
    refers_back: re.Pattern[str]
    common: frozenset[str]


@lru_cache(maxsize=8)
def of(languages: Languages) -> Words:
    each = [language.privacy for language in languages if language.privacy]
    return Words(
        [words.requests for words in each],
        [*(words.secrets for words in each), OTHER_LANGUAGES],
        either(words.framing for words in each),
        either(words.personal for words in each),
        either(words.refers_back for words in each),
        languages.common_words,
    )


def either(patterns: Iterable[str]) -> re.Pattern[str]:
    return compiled("|".join(patterns) or NEVER)


def has_cue(lowered: str, words: RequestWords | SecretWords) -> bool:
    """Far quicker than a pattern, and most texts have none."""
    return any(map(lowered.__contains__, words.cues))
