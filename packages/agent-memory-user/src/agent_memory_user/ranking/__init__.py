"""What is indexed of memories and turns, and the order in which a query finds them.

The rankers are imported by the first search, so that a program that only writes loads no NumPy.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING, Any

from agent_memory import Text

from .documents import memory_attributes, memory_text, turn_attributes, turn_text

if TYPE_CHECKING:
    from agent_memory.search import Corpus

__all__ = [
    "calls_for_history",
    "calls_for_memories",
    "is_personal",
    "is_small_talk",
    "memory_attributes",
    "memory_text",
    "rank_memories",
    "rank_turns",
    "turn_attributes",
    "turn_text",
]


def rank_memories(
    corpus: Corpus,
    query: Text,
    zone: tzinfo,
    *,
    among: Collection[str] | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Iterator[tuple[Any, float]]:
    """The id and score of each memory that matches, best first. Dates are read in `zone`.

    Only those `among` these ids, from `since` and before `until`, are given.
    """
    from . import memories, order

    if not corpus:
        return iter(())
    return order.hits(corpus, memories.scores(corpus, query, zone, among, since, until))


def rank_turns(
    corpus: Corpus,
    query: Text,
    zone: tzinfo,
    *,
    without: Collection[str] = (),
    since: datetime | None = None,
    until: datetime | None = None,
) -> Iterator[tuple[Any, float]]:
    """The id and score of each turn at or beside a match, best first.

    The turns in `without` count as never said. Only those from `since` and before `until` are
    given.
    """
    from . import order, turns

    if not corpus:
        return iter(())
    return order.hits(corpus, turns.scores(corpus, query, zone, without, since, until))


def is_small_talk(query: Text) -> bool:
    """Whether a message holds only greetings, thanks and their like."""
    from . import gate

    return gate.is_small_talk(gate.Message(query))


def is_personal(query: Text) -> bool:
    """Whether a message is about the user, or about what was said before."""
    from . import gate

    message = gate.Message(query)
    return not gate.is_small_talk(message) and gate.is_personal(message)


def calls_for_history(corpus: Corpus, query: Text, *, without: Collection[str] = ()) -> bool:
    """Whether past turns may help with a message. Not with small talk or a general question."""
    from . import gate

    return bool(corpus) and gate.calls_for_history(corpus, query, without)


def calls_for_memories(corpus: Corpus, query: Text) -> bool:
    """Whether the memories of `corpus` may help with a message."""
    from . import gate

    return bool(corpus) and gate.calls_for_memories(corpus, query)
