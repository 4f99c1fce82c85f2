"""What the index holds of a memory and of a turn. It is stored, so its form must last."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

from agent_memory import Index, Text, Transaction
from agent_memory.sql import count_rows

from ..inputs import NewTurn
from ..results import Turn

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


class _Service(Protocol):
    @property
    def turn_index(self) -> Index: ...


TurnDocuments = Text


async def prepare_turns(service: _Service, turns: Sequence[NewTurn]) -> list[TurnDocuments]:
    """What the index will hold of each turn. Call it outside the write."""
    bare = await service.turn_index.aprepare_many([turn.text for turn in turns])
    return [text.prefixed(f"{turn.speaker}: ") for turn, text in zip(turns, bare, strict=True)]


def put_turns(
    tx: Transaction, index: Index, user_id: str, turns: Iterable[tuple[Turn, int, TurnDocuments]]
) -> None:
    """Index new turns, each given with its ordinal."""
    rows = []
    for turn, ordinal, text in turns:
        attributes = turn_attributes(turn.session_id, turn.speaker, turn.text, turn.at, ordinal)
        rows.append((user_id, turn.id, text, user_id, attributes))
    index.put_many(tx, rows)


def delete_turns(tx: Transaction, index: Index, user_id: str, turn_ids: Iterable[str]) -> None:
    index.delete(tx, user_id, *turn_ids)


def count_problems(tx: Transaction, index: Index) -> list[str]:
    """For doctor: whether the index and the table hold the same turns."""
    rows, indexed = count_rows(tx, "user_turns"), index.count(tx)
    problem = f"user_turns has {rows:,} rows, but its search index has {indexed:,}."
    return [problem] * (rows != indexed)


def turns_with(
    tx: Transaction, index: Index, user_id: str, terms: Collection[str], at_least: int
) -> list[str]:
    """The ids of the turns that hold at least so many of these terms."""
    corpus = index.corpus(tx, user_id)
    found = Counter(corpus.counts(list(set(terms)))[1].tolist())
    return [str(corpus.ids[place]) for place, count in found.items() if count >= at_least]
