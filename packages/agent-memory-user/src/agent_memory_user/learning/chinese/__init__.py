"""The rules for Chinese."""

from ..grammar import Grammar
from .clauses import clauses, items, topic
from .rules import RULES, TAIL
from .words import SIMPLIFIED

__all__ = ["CHINESE", "SIMPLIFIED"]

CHINESE = Grammar(RULES, TAIL, clauses, items, topic)
