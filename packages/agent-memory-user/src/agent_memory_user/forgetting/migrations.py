"""What forgetting adds to the tables."""

import json

from agent_memory import Migration, Transaction

from ..language import Languages
from ..tables import memories, profiles, turns, withheld
from ..tables.scope import owner

_HELD = " "
"""The column `shown` of a turn of format 1, until there is a column to say why."""


def withhold_from_older_turns(tx: Transaction) -> None:
    """Format 1 kept no trace of what was forgotten or deleted, so any turn of it may tell that."""
    tx.execute("UPDATE user_turns SET shown = ?", (_HELD,))


def _screen_older_turns(tx: Transaction) -> None:
    from ..language.built_in import BUILT_IN
    from . import older_turns
    from .search import Search

    unreviewed = json.dumps([withheld.whole(withheld.UNREVIEWED)])
    tx.execute(
        "UPDATE user_turns SET shown = '', withheld = ? WHERE shown = ?", (unreviewed, _HELD)
    )
    languages = Languages(BUILT_IN)
    sql = "SELECT DISTINCT user_id FROM user_memories WHERE memory_key IS NOT NULL"
    for (user_id,) in tx.execute(sql).fetchall():
        settings = profiles.settings(tx, user_id)
        for entry in memories.select(tx, owner(user_id), "memory_key IS NOT NULL"):
            if made := older_turns.settings_made(entry, settings):
                memories.change(tx, user_id, entry.id, sets=json.dumps(made, ensure_ascii=False))
    sql = "SELECT DISTINCT user_id FROM user_turns WHERE withheld IS NULL"
    for (user_id,) in tx.execute(sql).fetchall():
        said = map(older_turns.from_shown, turns.select(tx, owner(user_id), "withheld IS NULL"))
        screened = older_turns.screened(list(said), languages)
        older_turns.apply(tx, Search(user_id, languages, None), screened)


MIGRATIONS = [
    Migration(
        "spans, endings and recalls",
        [
            # See `tables/withheld.py`.
            "ALTER TABLE user_turns ADD COLUMN withheld TEXT",
            "CREATE INDEX user_turns_withheld"
            " ON user_turns (user_id, session_id, said_at, ordinal) WHERE withheld IS NOT NULL",
            # See `memories.Notes`.
            "ALTER TABLE user_memories ADD COLUMN sets TEXT",
            "ALTER TABLE user_memories ADD COLUMN ended_by TEXT",
            # Whether the sentences behind it were withheld after it had ended.
            "ALTER TABLE user_memories ADD COLUMN settled INTEGER NOT NULL DEFAULT 0",
            "CREATE INDEX user_memories_unsettled ON user_memories (user_id, superseded_at)"
            " WHERE superseded_at IS NOT NULL AND settled = 0 AND corrected = 0",
            """CREATE TABLE user_recalls (
                user_id TEXT NOT NULL,
                record TEXT NOT NULL,
                session_id TEXT NOT NULL,
                PRIMARY KEY (user_id, record, session_id)
            ) WITHOUT ROWID""",
            "CREATE INDEX user_recalls_by_session ON user_recalls (session_id)",
        ],
    ),
    Migration("screen older turns", _screen_older_turns),
]
