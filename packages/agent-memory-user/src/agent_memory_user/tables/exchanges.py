"""The end of a session, as a request is lined up with it."""

from agent_memory import Transaction, clock

from ..results import Turn
from . import turns
from .scope import Scope


def last_asked(tx: Transaction, scope: Scope, session_id: str, count: int) -> list[Turn]:
    """The user's last turns, newest first."""
    rest = "session_id = ? AND speaker = ? ORDER BY said_at DESC, ordinal DESC LIMIT ?"
    return [each.turn for each in turns.select(tx, scope, rest, session_id, turns.USER, count)]


def later_than(tx: Transaction, scope: Scope, turn: Turn) -> list[Turn]:
    """All that follows a turn in its session, oldest first."""
    rest = (
        "session_id = ? AND (said_at, ordinal) >"
        " (?, (SELECT ordinal FROM user_turns WHERE user_id = ? AND id = ?))"
        " ORDER BY said_at, ordinal"
    )
    params = turn.session_id, clock.micros(turn.at), scope.user_id, turn.id
    return [each.turn for each in turns.select(tx, scope, rest, *params)]
