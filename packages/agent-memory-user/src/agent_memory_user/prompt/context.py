"""Moved."""

from .occasion import Occasion as Held
from .occasion import Reader

__all__ = ["Held", "Reader"]
