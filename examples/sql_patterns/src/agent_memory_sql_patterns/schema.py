"""The table. A pattern's id comes from its question, so a repeat lands on the same row."""

from agent_memory import Migration

TABLES = ("sql_patterns",)

MIGRATIONS = [
    Migration(
        "create",
        [
            """CREATE TABLE sql_patterns (
                user_id TEXT NOT NULL,
                id TEXT NOT NULL,
                question TEXT NOT NULL,
                sql_text TEXT NOT NULL,
                uses INTEGER NOT NULL,
                last_used REAL NOT NULL,
                PRIMARY KEY (user_id, id)
            )""",
            "CREATE INDEX sql_patterns_by_age ON sql_patterns (last_used)",
        ],
    )
]
