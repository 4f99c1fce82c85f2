"""How a language speaks of forgetting, and of secrets."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PrivacyWords:
    """The words that keep text from a model."""
