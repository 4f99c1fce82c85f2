"""The rules for Chinese."""

from ..grammar import Grammar
from .clauses import clauses, items, topic
from .rules import ASIDES, RULES
from .words import SIMPLIFIED

__all__ = ["CHINESE", "SIMPLIFIED"]

CHINESE = Grammar(RULES, ASIDES, clauses, items, topic)
