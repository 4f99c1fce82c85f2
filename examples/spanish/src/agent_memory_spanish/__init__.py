"""A little Spanish for user memory."""

import re

from agent_memory import MemoryPlugin, hookimpl
from agent_memory_user.language import Language

from .dates import DATES
from .grammar import GRAMMAR
from .privacy import PRIVACY

_COMMON = "al como con de del el en es la las lo los mi para pero por que qué se soy un una y yo"
COMMON_WORDS = frozenset(_COMMON.split())

HEADINGS = {
    "Profile": "Perfil",
    "Preferences": "Preferencias",
    "Memories": "Recuerdos",
    "Past conversations": "Conversaciones anteriores",
}


def words_in(text: str) -> int:
    """About one word in four is a common one. English claims each word in Latin letters."""
    return 4 * sum(word in COMMON_WORDS for word in re.findall(r"\w+", text.lower()))


SPANISH = Language("es", words_in, GRAMMAR, PRIVACY, DATES, COMMON_WORDS, HEADINGS)


class SpanishPlugin(MemoryPlugin):
    name = "spanish"
    version = "0.1.0"
    description = "Spanish for user memory"

    @hookimpl
    def user_memory_languages(self) -> list[Language]:
        return [SPANISH]
