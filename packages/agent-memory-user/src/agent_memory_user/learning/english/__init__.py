"""The rules for English."""

from ..grammar import Grammar
from .clauses import clauses, items, topic
from .rules import ASIDES, RULES

ENGLISH = Grammar(RULES, ASIDES, clauses, items, topic)
