"""Moved."""

from .wording import cost, cut

__all__ = ["cost", "cut"]
