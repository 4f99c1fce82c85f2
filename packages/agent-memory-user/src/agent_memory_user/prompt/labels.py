"""Moved."""

from .wording import Wording
from .wording import one_line as inert

__all__ = ["Wording", "inert"]
