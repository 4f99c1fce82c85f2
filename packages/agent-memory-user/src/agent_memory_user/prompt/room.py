"""How much one message may add. Additions stay in a thread for good, so it takes only a part."""

from typing import NamedTuple

from agent_memory import estimate_tokens

from ..tables.additions import text_of
from .occasion import Occasion

_MOST_BUDGETS = 3
"""A request holds under this many budgets of ours, or under a fifth of itself if that is more."""

_LEAST = 160


class Room(NamedTuple):
    """In tokens.

    Attributes:
        for_all: With the changes, which are never left unsaid.
        strictness: It rises from 1 as a thread uses its room up, and matches must be that much
            better. Or weak ones would leave nothing for a question late in the thread.
    """

    for_matches: int
    for_all: int
    strictness: float = 1


def room_for(occasion: Occasion) -> Room:
    budget = occasion.budget
    if not occasion.earlier:
        return Room(budget, budget)
    used = sum(estimate_tokens(text_of(block)) + 1 for block in occasion.earlier if block)
    left = max(_MOST_BUDGETS * budget, occasion.held_tokens // 4) - used - 1
    spare = left - budget // 4
    for_matches = min(max(spare // 2, min(spare, _LEAST), 0), budget)
    # It is about 1 after an opening that has filled its budget.
    strictness = max(3 * (budget / max(spare, 1)) ** 2, 1)
    return Room(for_matches, min(max(left, _LEAST), budget), strictness)
