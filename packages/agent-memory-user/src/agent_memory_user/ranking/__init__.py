"""What is indexed of memories and turns, and the order in which a query finds them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING, Any

from agent_memory import Text

if TYPE_CHECKING:
    from agent_memory.search import Corpus


def memory_text(content: str, tags: Sequence[str]) -> str:
    return " ".join([content, *tags])


def memory_attributes(at: datetime) -> int:
    return int(at.timestamp())


def turn_text(speaker: str, text: str) -> str:
    return f"{speaker}: {text}"


def turn_attributes(
    session_id: str, speaker: str, text: str, at: datetime, position: int
) -> list[str | int]:
    return [session_id, speaker, int("?" in text or "？" in text), int(at.timestamp()), position]


def rank_memories(corpus: Corpus, query: Text, zone: tzinfo) -> Iterator[tuple[Any, float]]:
    from agent_memory.search import best_first, bm25, cosine, fuse

    scores = fuse(bm25([corpus], query), cosine(corpus, query))
    return ((corpus.ids[place], score) for place, score in best_first(scores))


rank_turns = rank_memories
