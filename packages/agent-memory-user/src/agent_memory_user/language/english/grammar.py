"""The rules for English."""

from ..grammar import Grammar
from .clauses import clauses, items, topic
from .health import HEALTH
from .people import FAMILY, IDENTITY
from .phrases import ASIDES
from .places import HOME, WORK
from .tastes import SKILLS, TASTES

GRAMMAR = Grammar(
    [*HEALTH, *FAMILY, *IDENTITY, *WORK, *HOME, *SKILLS, *TASTES],
    ASIDES,
    clauses,
    items,
    topic,
    "allerg|anaphyla|intoleran|co?eliac",
)
