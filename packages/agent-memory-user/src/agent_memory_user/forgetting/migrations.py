"""What forgetting adds to the tables."""

from agent_memory import Migration, Transaction, clock

from ..tables import turns
from ..tables.scope import owner
from . import withholding


def withhold_from_older_turns(tx: Transaction) -> None:
    """They were recorded when no turn reached a prompt, so nothing was withheld from them."""
    for (user_id,) in tx.execute("SELECT DISTINCT user_id FROM user_sessions").fetchall():
        withholding.follow_all(tx, user_id, turns.everything(tx, user_id), from_start=True)
        ended = tx.execute(
            "SELECT content FROM user_memories WHERE user_id = ? AND superseded_at <= ?",
            (user_id, clock.now_micros()),
        )
        withholding.everywhere(tx, owner(user_id), [content for (content,) in ended])


MIGRATIONS: list[Migration] = []
TABLES: tuple[str, ...] = ()
