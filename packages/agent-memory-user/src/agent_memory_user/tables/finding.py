"""Where a phrase stands, in the users' names and in one user's memories and turns."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from agent_memory import Index, Transaction
from agent_memory.phrases import Phrase, Texts
from agent_memory.sql import chunks, marks

from ..inputs import Selection
from . import memories
from .documents import passage_id, turn_of

if TYPE_CHECKING:
    from agent_memory.search import Corpus


def users_named(tx: Transaction, dialect: str, phrase: Phrase) -> Iterator[str]:
    """Their ids, sorted."""
    listed = "SELECT user_id, name FROM user_profiles WHERE TRUE"
    sql, params = phrase.narrowed(dialect, listed, "name")
    rows = tx.execute(f"{sql} ORDER BY user_id", params)
    return (user_id for user_id, name in rows if phrase.is_in(name or ""))


def memories_holding(
    tx: Transaction, dialect: str, user_id: str, phrase: Phrase, wanted: Selection
) -> list[str]:
    """The ids of those whose content, tags or key hold it, newest first."""
    selected, values = memories.conditions(wanted)
    where, params = phrase.narrowing(dialect, "content", "tags", "memory_key")
    rows = tx.execute(
        "SELECT created_at, id, content || ' ' || tags || COALESCE(memory_key, '')"
        f" FROM user_memories WHERE user_id = ? AND {selected} AND {where}",
        (user_id, *values, *params),
    )
    return [id_ for _, id_, said in sorted(rows, reverse=True) if phrase.is_in(said)]


def turns_holding(tx: Transaction, index: Index, user_id: str, phrase: Phrase) -> Iterator[str]:
    """Their ids, the latest first."""
    batches = index.corpus(tx, user_id).derived(_Said).batches
    found = heapq.merge(*(each.holding(tx, user_id, phrase) for each in batches), reverse=True)
    return (turn_id for _, _, turn_id in found)


class _Said:
    """The text of a user's turns. As it is derived from their index, it is never out of date."""

    def __init__(self, corpus: Corpus, start: int = 0, earlier: Sequence[_Batch] = ()) -> None:
        self.batches: list[_Batch] = [*earlier, _Batch(corpus.ids[start:])]

    def extended(self, corpus: Corpus, start: int) -> _Said:
        return _Said(corpus, start, self.batches)


_Place = tuple[int, int, str]
"""A turn's time, ordinal and id."""


class _Batch:
    """Turns that were indexed between two searches. They are read at the first that needs them."""

    def __init__(self, passages: Sequence[str | int]) -> None:
        self._passages = passages
        self._read: tuple[list[_Place], Texts] | None = None

    def holding(self, tx: Transaction, user_id: str, phrase: Phrase) -> Iterator[_Place]:
        if self._read is None:
            rows = sorted(self._rows(tx, user_id), reverse=True)
            self._read = [row[:3] for row in rows], Texts(row[3] for row in rows)
        places, texts = self._read
        return (places[number] for number in texts.holding(phrase))

    def _rows(self, tx: Transaction, user_id: str) -> Iterator[tuple[int, int, str, str]]:
        first = passage_id("")
        for some in chunks(sorted(turn_of(x) for x in self._passages if str(x).endswith(first))):
            yield from tx.execute(
                "SELECT said_at, ordinal, id, body FROM user_turns"
                f" WHERE user_id = ? AND id IN ({marks(some)}) AND repeated = 0",
                (user_id, *some),
            )
