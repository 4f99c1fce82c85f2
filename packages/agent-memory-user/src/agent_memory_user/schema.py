"""The tables. Times are microseconds since 1970 in UTC, and each key begins with the user."""

from agent_memory import Migration

TABLES = ("user_profiles", "user_memories", "user_turns", "user_api_keys")

MIGRATIONS = [
    Migration(
        "create",
        [
            """CREATE TABLE user_profiles (
                user_id TEXT NOT NULL PRIMARY KEY,
                created_at INTEGER NOT NULL,
                turn_count INTEGER NOT NULL DEFAULT 0,
                interaction_count INTEGER NOT NULL DEFAULT 0,
                last_interaction INTEGER,
                name TEXT,
                preferences TEXT NOT NULL DEFAULT '{}',
                context TEXT NOT NULL DEFAULT '{}',
                summary TEXT NOT NULL DEFAULT ''
            ) WITHOUT ROWID""",
            """CREATE TABLE user_memories (
                user_id TEXT NOT NULL,
                id TEXT NOT NULL,
                digest BLOB NOT NULL,
                memory_key TEXT,
                category TEXT NOT NULL,
                importance REAL NOT NULL,
                vital INTEGER NOT NULL,
                access_count INTEGER NOT NULL,
                created_at INTEGER NOT NULL,
                last_accessed INTEGER,
                expires_at INTEGER,
                superseded_at INTEGER,
                tags TEXT NOT NULL,
                metadata TEXT NOT NULL,
                content TEXT NOT NULL,
                PRIMARY KEY (user_id, id)
            ) WITHOUT ROWID""",
            "CREATE INDEX user_memories_by_digest"
            " ON user_memories (user_id, superseded_at, digest)",
            "CREATE INDEX user_memories_by_key"
            " ON user_memories (user_id, memory_key, created_at) WHERE memory_key IS NOT NULL",
            "CREATE INDEX user_memories_by_expiry"
            " ON user_memories (expires_at) WHERE expires_at IS NOT NULL",
            """CREATE TABLE user_turns (
                user_id TEXT NOT NULL,
                id TEXT NOT NULL,
                session_id TEXT NOT NULL,
                ordinal INTEGER NOT NULL,
                said_at INTEGER NOT NULL,
                speaker TEXT NOT NULL,
                body TEXT NOT NULL,
                PRIMARY KEY (user_id, id)
            )""",
            "CREATE INDEX user_turns_by_session"
            " ON user_turns (user_id, session_id, said_at, ordinal)",
            """CREATE TABLE user_api_keys (
                user_id TEXT NOT NULL,
                id TEXT NOT NULL,
                digest BLOB NOT NULL UNIQUE,
                is_admin INTEGER NOT NULL,
                created_at INTEGER NOT NULL,
                PRIMARY KEY (user_id, id)
            ) WITHOUT ROWID""",
        ],
    )
]
