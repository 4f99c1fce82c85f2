"""The rules for Chinese."""

from ..grammar import Grammar
from .clauses import clauses, items, topic
from .rules import ASIDES, RULES
from .words import SIMPLIFIED

__all__ = ["GRAMMAR", "SIMPLIFIED"]

GRAMMAR = Grammar(RULES, ASIDES, clauses, items, topic, "过敏|過敏|不耐受")
