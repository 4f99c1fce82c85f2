"""Taking text back, and what a model may see.

`screening` decides what is withheld of a new turn. Whatever is taken back later is worked out as a
`Withdrawal`, which `take_back` carries out.
"""

from .actions import (
    clear,
    follow,
    forget,
    note_recalled,
    require_on_record,
    require_own,
    settle,
    unsay,
)
from .screening import holds_secret, showable
from .search import search_of
from .taking_back import take_back
from .topics import same_subject
from .withdrawal import Withdrawal

__all__ = [
    "Withdrawal",
    "clear",
    "follow",
    "forget",
    "holds_secret",
    "note_recalled",
    "require_on_record",
    "require_own",
    "same_subject",
    "search_of",
    "settle",
    "showable",
    "take_back",
    "unsay",
]
