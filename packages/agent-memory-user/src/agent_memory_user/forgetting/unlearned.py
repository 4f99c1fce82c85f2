"""Forgetting what has no memory yet, because its turn still waits for the extractor."""

from agent_memory import Transaction

from ..inputs import MANY
from ..tables import additions, queue, turns
from ..tables.scope import Scope, owner
from ..tables.turns import Stored
from . import withholding
from .requests import after_request, looks_back, sentences, without_fact

_MOST_BEFORE_A_REQUEST = 200


def follow_request(tx: Transaction, scope: Scope, request: str) -> None:
    """Withhold from the turns that wait whatever this later message asks to have forgotten."""
    if looks_back(request):  # That is about its own session, where it was followed as it came.
        return
    waiting = queue.latest(tx, owner(scope.user_id), _MOST_BEFORE_A_REQUEST)
    left = after_request([_text(stored) for stored in waiting], request)
    for stored, text in zip(waiting, left, strict=True):
        _keep_only(tx, scope.user_id, stored, text)


def forget(tx: Transaction, scope: Scope, content: str) -> None:
    """Withhold a memory from the turns that wait, even where they tell it in other words."""
    for stored in queue.latest(tx, scope, MANY):
        _keep_only(tx, scope.user_id, stored, without_fact(_text(stored), content))


def is_taken_back(tx: Transaction, scope: Scope, turn_id: str) -> bool:
    """Whether a turn that came in the same write had all of this one withheld."""
    return turns.by_id(tx, owner(scope.user_id), [turn_id])[turn_id].shown == ""


def _text(stored: Stored) -> str:
    return stored.turn.text if stored.shown is None else stored.shown


def _keep_only(tx: Transaction, user_id: str, stored: Stored, left: str) -> None:
    if gone := [sentence for sentence in sentences(_text(stored)) if sentence not in left]:
        withholding.withhold(tx, user_id, stored, gone.__contains__)
        touched = withholding.behind(tx, user_id, "".join(gone), [stored.turn.id])
        additions.take_out(tx, user_id, map(additions.of_turn, touched))
