"""The tables, and the SQL that reads and writes them. Nothing here reads a language."""

NAMES = (
    "user_profiles",
    "user_memories",
    "user_sources",
    "user_turns",
    "user_sessions",
    "user_additions",
    "user_quotes",
    "user_queues",
    "user_forgotten",
    "user_recalls",
)
