"""English."""

import re

from ..language import Language
from .common import COMMON_WORDS
from .dates import DATES
from .grammar import GRAMMAR
from .privacy import PRIVACY
from .talk import TALK

_WORD = re.compile(r"[A-Za-z]+")


def _words_in(text: str) -> int:
    return len(_WORD.findall(text))


ENGLISH = Language("en", _words_in, GRAMMAR, PRIVACY, DATES, COMMON_WORDS, talk=TALK)
