"""How a language names days."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DateWords:
    """The words with which a query points to a time."""
