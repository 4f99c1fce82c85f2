"""The rules for English."""

from ..grammar import Grammar
from .clauses import clauses, items, topic
from .rules import RULES, TAIL

ENGLISH = Grammar(RULES, TAIL, clauses, items, topic)
