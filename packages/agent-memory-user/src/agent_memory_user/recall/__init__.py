"""What is indexed of memories and turns, and the order in which a query finds them.

The rankers are imported by the first search, so that a program that only writes loads no NumPy.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING, Any

from agent_memory import Text

from ..tables.documents import (
    TurnAttributes,
    memory_attributes,
    memory_text,
    turn_attributes,
    turn_text,
)

if TYPE_CHECKING:
    from agent_memory.search import Corpus

    from .order import Flags

__all__ = [
    "as_said",
    "calls_for_history",
    "calls_for_memories",
    "is_personal",
    "is_question",
    "is_small_talk",
    "memory_attributes",
    "memory_text",
    "rank_memories",
    "rank_sentences",
    "rank_turns",
    "turn_attributes",
    "turn_text",
]


def rank_memories(
    corpus: Corpus,
    query: Text,
    zone: tzinfo,
    *,
    among: Flags | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Iterator[tuple[Any, float]]:
    """The id and score of each memory that matches, best first. Dates are read in `zone`.

    Only those flagged in `among`, from `since` and before `until`, are given.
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
    for_prompt: bool = False,
) -> Iterator[tuple[Any, float]]:
    """The id and score of each turn at or beside a match, best first.

    The turns in `without` count as never said. Only those from `since` and before `until` are
    given. `for_prompt` favours short turns, and adds likely ones that match no word.
    """
    from . import order, turns

    if not corpus:
        return iter(())
    return order.hits(corpus, turns.scores(corpus, query, zone, without, since, until, for_prompt))


def rank_sentences(texts: Sequence[str], query: Text) -> list[int]:
    """The places of a turn's sentences, first those that bear most on the query."""
    from . import sentences

    return sentences.best_first(texts, query)


def as_said(corpus: Corpus, turn_ids: Iterable[str]) -> list[str]:
    """These turns session by session, and each session's in the order of speaking."""
    turns = {
        turn_id: TurnAttributes(*corpus.attributes[place])
        for turn_id in turn_ids
        if (place := corpus.place(turn_id)) is not None
    }
    in_time = sorted(turns, key=lambda turn_id: (turns[turn_id].at, turns[turn_id].position))
    sessions = [turns[turn_id].session_id for turn_id in in_time]
    return sorted(in_time, key=lambda turn_id: sessions.index(turns[turn_id].session_id))


def is_small_talk(query: Text) -> bool:
    """Whether a message holds only greetings, thanks and their like."""
    from . import gate, message

    return gate.is_small_talk(message.read(query))


def is_question(query: Text) -> bool:
    """Whether a message asks something, or speaks of an earlier conversation."""
    from . import message

    said = message.read(query)
    return said.asks or said.looks_back


def is_personal(query: Text) -> bool:
    """Whether a message is about the user, or about what was said before."""
    from . import gate, message

    said = message.read(query)
    return not gate.is_small_talk(said) and gate.is_personal(said)


def calls_for_history(corpus: Corpus, query: Text, *, without: Collection[str] = ()) -> bool:
    """Whether past turns may help with a message. Not with small talk or a general question."""
    from . import gate

    return bool(corpus) and gate.calls_for_history(corpus, query, without)


def calls_for_memories(corpus: Corpus, query: Text) -> bool:
    """Whether the memories of `corpus` may help with a message."""
    from . import gate

    return bool(corpus) and gate.calls_for_memories(corpus, query)
