"""Chinese, in simplified and in traditional characters."""

import re

from ..language import Language
from .common import COMMON_WORDS
from .dates import DATES
from .grammar import GRAMMAR
from .headings import HEADINGS
from .privacy import PRIVACY
from .talk import TALK

_HAN = re.compile("[\u3400-\u9fff]")
_KANA = re.compile("[\u3040-\u30ff]")


def _words_in(text: str) -> int:
    """Japanese writes many of the same characters, between its kana."""
    return max(len(_HAN.findall(text)) - 3 * len(_KANA.findall(text)), 0)


CHINESE = Language("zh", _words_in, GRAMMAR, PRIVACY, DATES, COMMON_WORDS, HEADINGS, talk=TALK)
