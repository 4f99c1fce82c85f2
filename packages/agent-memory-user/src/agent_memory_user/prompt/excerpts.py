"""Ranked turns as lines of a prompt, inside a budget of tokens."""

from collections.abc import Iterable

from agent_memory import Text

from ..records import Turn
from .labels import Wording, inert
from .page import cost, cut

FIRST_FETCH = 32
"""How many hits are read from the table at once. Most budgets need no more."""


def pack(
    found: Iterable[tuple[Turn, float]], query: Text, say: Wording, budget: int
) -> list[tuple[Turn | None, str]]:
    """Lines in the order in which to show them, each with its turn unless it is our own words.

    `found` is best first, and each text is already what a model may see of its turn.
    """
    chosen = []
    for turn, _ in found:
        line = f"- {say.date(turn.at)} {inert(turn.speaker)}: {inert(turn.text)}"
        if cost(line) > min(budget, 200):
            if budget < 40:
                break
            line = cut(line, min(budget, 200))
        chosen.append((turn, line))
        budget -= cost(line)
    return [*sorted(chosen, key=lambda pair: pair[0].at)]
