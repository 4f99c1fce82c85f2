"""What is indexed of memories and turns, and the order in which a query finds them.

The rankers are imported by the first search, so that a program that only writes loads no NumPy.
"""

from __future__ import annotations

from collections.abc import Iterator
from datetime import tzinfo
from typing import TYPE_CHECKING, Any

from agent_memory import Text

from .documents import memory_attributes, memory_text, turn_attributes, turn_text

if TYPE_CHECKING:
    from agent_memory.search import Corpus

__all__ = [
    "memory_attributes",
    "memory_text",
    "rank_memories",
    "rank_turns",
    "turn_attributes",
    "turn_text",
]


def rank_memories(corpus: Corpus, query: Text, zone: tzinfo) -> Iterator[tuple[Any, float]]:
    """The id and score of each memory that matches, best first. Dates are read in `zone`."""
    from . import memories, order

    return order.hits(corpus, memories.scores(corpus, query, zone)) if corpus else iter(())


def rank_turns(corpus: Corpus, query: Text, zone: tzinfo) -> Iterator[tuple[Any, float]]:
    """The id and score of each turn at or beside a match, best first."""
    from . import order, turns

    return order.hits(corpus, turns.scores(corpus, query, zone)) if corpus else iter(())
