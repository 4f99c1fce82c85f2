"""Whom a block is for, and what their request holds already."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..tables.additions import Line
from ..tables.scope import Scope
from .excerpts import Watch


@dataclass(frozen=True)
class Reader:
    """Who a block is for, and what it may hold."""

    scope: Scope
    shared: Sequence[str] = ()
    history: bool = True
    memories: bool = True
    preferences: bool = True


@dataclass(frozen=True)
class Occasion:
    """A message that calls for a block.

    Attributes:
        before: The user's message before it, and the reply.
        earlier: The blocks of the thread's earlier messages. With none, this opens the thread.
        held_turns: The ids of the turns that the request holds.
        held_texts: The texts that it holds.
        held_tokens: Its size, without our blocks.
        watch: For a preview, it is shown how the passages were chosen.
    """

    reader: Reader
    message: str
    budget: int
    before: Sequence[str] = ()
    earlier: Sequence[Sequence[Line]] = ()
    held_turns: Collection[str] = frozenset()
    held_texts: Collection[str] = frozenset()
    held_tokens: int = 0
    watch: Watch | None = None

    @cached_property
    def shown(self) -> dict[tuple[str | None, str], Line]:
        """The last line that was sent of each record, by its owner and name."""
        lines = (line for block in self.earlier for line in block)
        return {(line.owner, line.record): line for line in lines if line.record}
