"""Whether a sentence speaks of what another text says."""

import re
from functools import cached_property

_HAN = re.compile("[\u3400-\u9fff]")
_PERSONAL = re.compile(r"\b(?:i|my|me|you|your|we|our)\b|[我你您]", re.IGNORECASE)

_FRAMING = """
    user live like love enjoy prefer hate dislike work name call favorite favourite old year
    keep always never not no don't really now
    用 户 住 喜 欢 爱 讨 厌 不 工 作 叫 名 字 很 最 岁 对 得
"""
"""How facts are put, as opposed to what they are about."""


def _units(text: str) -> set[str]:
    """Its stems and single characters: pairs would differ between 我住在 and 你住在."""
    from agent_memory.search import keywords, terms

    found = [term for term in terms(text) if len(term) == 1 or not _HAN.match(term)]
    return set(keywords(found))


class Topic:
    """What a memory, or a withheld sentence, says."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._all = _units(text)
        self._own = self._all - _units(_FRAMING) or self._all

    @cached_property
    def hint(self) -> str:
        """A piece of lower-case text that every sentence which states it holds, or nothing."""
        plain = self._text.lower()
        # A stem's last letter may differ from its word's, and SQL lowers only ASCII letters.
        pieces = [unit if len(unit) < 4 else unit[:-1] for unit in self._own]
        usable = [p for p in pieces if p in plain and (p.isascii() or _HAN.match(p))]
        return max(sorted(usable), key=len, default="")

    def is_touched_by(self, sentence: str) -> bool:
        """Enough for the turn in which it was said, and for the reply to that turn."""
        shared = self._own & _units(sentence)
        return any(len(unit) > 1 or unit.isdigit() for unit in shared) or (
            2 * len(shared) >= len(self._own) > 0
        )

    def is_stated_by(self, sentence: str) -> bool:
        """Enough anywhere: it says the same, if only of the speaker or the hearer."""
        units = _units(sentence)
        return bool(self._all) and (
            self._all <= units or (self._own <= units and bool(_PERSONAL.search(sentence)))
        )
