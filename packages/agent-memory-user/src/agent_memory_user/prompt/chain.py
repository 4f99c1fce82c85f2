"""Finding, for a request, the additions that earlier requests of its thread had."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from agent_memory import Transaction
from agent_memory.sql import chunks, marks

from ..tables import additions
from ..tables.additions import Addition, fingerprint, text_of


class Spot(NamedTuple):
    """A human message of a request, at which an addition may stand."""

    at: int
    place: str
    message: str
    by_text: bool
    """Whether its text is enough to know it by, as when the client gives it a new id each time."""
    reply: Callable[[], str | None]


def find(tx: Transaction, user_id: str, spots: Sequence[Spot]) -> list[Addition]:
    """The additions up to the last spot that has one, first to last."""
    for some in chunks(reversed(spots), first=2):
        rows = tx.execute(
            "SELECT place, message, reply, created_at, id FROM user_additions"
            f" WHERE user_id = ? AND place IN ({marks(some)})",
            (user_id, *(spot.place for spot in some)),
        ).fetchall()
        for spot in some:
            rivals = [row[1:] for row in rows if row[0] == spot.place]
            if chosen := _best(spot, rivals):
                return _ending_in(tx, user_id, chosen)
    return []


def _best(spot: Spot, rivals: Sequence[tuple[str, str | None, int, str]]) -> str | None:
    answer = spot.reply() if len(rivals) > 1 else None
    ranked = [
        (same, answer is not None and reply == answer, created_at, id_)
        for message, reply, created_at, id_ in rivals
        if (same := message == spot.message != "") or spot.by_text
    ]
    return max(ranked)[-1] if ranked else None


def _ending_in(tx: Transaction, user_id: str, last: str) -> list[Addition]:
    found = additions.select(
        tx,
        user_id,
        "id IN (WITH RECURSIVE earlier (id) AS (SELECT CAST(? AS TEXT) UNION SELECT"
        " (SELECT parent FROM user_additions a WHERE a.user_id = ? AND a.id = earlier.id)"
        " FROM earlier) SELECT id FROM earlier)",
        *(last, user_id),
    )
    unused = {addition.id: addition for addition in found}
    chain = [unused.pop(last)]
    while (parent := chain[-1].parent) is not None:
        if parent not in unused:
            return []  # Its start has expired.
        chain.append(unused.pop(parent))
    return chain[::-1]


def bases(chain: Sequence[Addition]) -> list[str]:
    """What the `basis` of each would be now. It differs from a line that was taken out onwards."""
    basis, found = "", []
    for addition in chain:
        basis = fingerprint(f"{basis}\0{text_of(addition.system)}\0{text_of(addition.block)}")
        found.append(basis)
    return found
