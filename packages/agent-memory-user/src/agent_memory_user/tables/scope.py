"""Whose records a call may reach."""

from dataclasses import dataclass, replace
from typing import Self

GENERAL = ""
"""The column `agent` of a record that every agent may read."""


@dataclass(frozen=True)
class Scope:
    """A user, and the agent that writes. It reads what that agent wrote, and what is general."""

    user_id: str
    agent: str | None = None
    as_owner: bool = False
    """Whether it reads what every agent wrote."""

    @property
    def column(self) -> str:
        """The column `agent` of what it writes."""
        return self.agent or GENERAL

    @property
    def readable(self) -> tuple[str, list[str]]:
        """A condition on the columns `user_id` and `agent`, with its parameters."""
        if self.as_owner:
            return "user_id = ?", [self.user_id]
        return "user_id = ? AND agent IN (?, ?)", [self.user_id, GENERAL, self.column]

    def for_a_model(self) -> Self:
        """A model with no agent's name sees general memory alone."""
        return replace(self, as_owner=False)


def owner(user_id: str) -> Scope:
    return Scope(user_id, as_owner=True)
