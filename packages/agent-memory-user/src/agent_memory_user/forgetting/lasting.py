"""What a user has had forgotten, as notes by which a restore forgets it again."""

import json
from collections.abc import Iterable

from agent_memory import Transaction, note_erased

CLEARED, DELETED_MEMORY, DELETED_TURN = "cleared", "deleted memory", "deleted turn"
ENDED, WITHHELD = "ended", "withheld"


def add(tx: Transaction, user_id: str, notes: Iterable[Iterable[object]]) -> None:
    """Each is one of the words above, a record's id and, if it is `WITHHELD`, a span."""
    note_erased(tx, "user_memory", user_id, map(json.dumps, notes))
