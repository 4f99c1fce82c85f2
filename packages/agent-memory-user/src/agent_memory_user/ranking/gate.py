"""Whether a message calls for anything that is stored about the user."""

import re

from agent_memory import Text
from agent_memory.search import keywords, terms

_PLEASANTRIES = frozenset(
    terms("hi hello hey thanks thank ok okay yes no bye good great morning 你好 谢谢 好的 再见")
)
_PERSONAL = re.compile(r"\b(?:i|me|my|mine|we|us|our)\b|我|咱", re.IGNORECASE | re.ASCII)


def is_small_talk(query: Text) -> bool:
    return _PLEASANTRIES.issuperset(keywords(query.terms))


def is_personal(query: Text) -> bool:
    return not is_small_talk(query) and bool(_PERSONAL.search(query.text))
