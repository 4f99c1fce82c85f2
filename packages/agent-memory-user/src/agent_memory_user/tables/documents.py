"""What the index holds of a memory and of a turn. It is stored, so its form must last."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

# Not after a comma or a first word, where it is usually whoever is being spoken to.
_NAME = re.compile(r"\b[a-z]+ [\"“]?(?=[A-Z][A-Za-z])")

ASSISTANTS = frozenset({"assistant", "ai", "bot", "model", "助手"})
"""The speakers that are no person."""

ROLES = frozenset({"user", "human", "assist", "ai", "bot", "model"})
"""The terms of speakers that are no names."""


class TurnAttributes(NamedTuple):
    session_id: str
    speaker: str
    at: int
    position: int
    asks: bool
    names: int
    """How often it names a person, a place or a title."""


def memory_text(content: str, tags: Sequence[str]) -> str:
    return " ".join([content, *tags])


def memory_attributes(at: datetime) -> int:
    return int(at.timestamp())


def turn_text(speaker: str, text: str) -> str:
    return f"{speaker}: {text}"


def turn_attributes(
    session_id: str, speaker: str, text: str, at: datetime, position: int
) -> TurnAttributes:
    asks, names = "?" in text or "？" in text, len(_NAME.findall(text))
    return TurnAttributes(session_id, speaker, int(at.timestamp()), position, asks, names)
