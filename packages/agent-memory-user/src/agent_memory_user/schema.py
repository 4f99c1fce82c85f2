"""The tables. Times are microseconds since 1970 in UTC, and each key begins with the user."""

from agent_memory import Migration

from .forgetting import migrations as forgetting
from .recall import migrations as recall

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
        ],
    ),
    Migration(
        "sources, scopes and additions",
        [
            "ALTER TABLE user_memories ADD COLUMN agent TEXT NOT NULL DEFAULT ''",
            # The first source. `user_sources` has every turn in which the memory was said.
            "ALTER TABLE user_memories ADD COLUMN source_by TEXT",
            "ALTER TABLE user_memories ADD COLUMN source_session TEXT",
            "ALTER TABLE user_memories ADD COLUMN source_turn TEXT",
            # Whether it has a source that is no conversation, or one that is not known.
            "ALTER TABLE user_memories ADD COLUMN stands_alone INTEGER NOT NULL DEFAULT 1",
            # The memory that took its place, and whether it was only that memory's wording.
            "ALTER TABLE user_memories ADD COLUMN version_of TEXT",
            "ALTER TABLE user_memories ADD COLUMN corrected INTEGER NOT NULL DEFAULT 0",
            "CREATE INDEX user_memories_by_successor"
            " ON user_memories (user_id, version_of) WHERE version_of IS NOT NULL",
            # Every row meets the condition. It keeps the index for the statement that repeats it:
            # PostgreSQL would also look up ids here, by reading all of a user's entries.
            "CREATE INDEX user_memories_by_rank"
            " ON user_memories (user_id, vital, importance, created_at, id) WHERE vital <= 1",
            """CREATE TABLE user_sources (
                user_id TEXT NOT NULL,
                memory_id TEXT NOT NULL,
                session_id TEXT NOT NULL,
                turn_id TEXT NOT NULL,
                source_by TEXT NOT NULL,
                PRIMARY KEY (user_id, memory_id, session_id, turn_id)
            ) WITHOUT ROWID""",
            "CREATE INDEX user_sources_by_session ON user_sources (session_id, user_id)",
            "ALTER TABLE user_turns ADD COLUMN agent TEXT NOT NULL DEFAULT ''",
            # What a model may be shown of it, where that is less than all.
            "ALTER TABLE user_turns ADD COLUMN shown TEXT",
            # Whether it is a second agent's record of a message that the first recorded too.
            "ALTER TABLE user_turns ADD COLUMN repeated INTEGER NOT NULL DEFAULT 0",
            # With `repeated`, a late page of a long session is found in the index alone.
            "DROP INDEX user_turns_by_session",
            "CREATE INDEX user_turns_by_session"
            " ON user_turns (user_id, session_id, said_at, ordinal, repeated)",
            "CREATE INDEX user_turns_by_age ON user_turns (said_at)",
            """CREATE TABLE user_sessions (
                user_id TEXT NOT NULL,
                session_id TEXT NOT NULL,
                turn_count INTEGER NOT NULL,
                started_at INTEGER NOT NULL,
                updated_at INTEGER NOT NULL,
                last_ordinal INTEGER NOT NULL,
                PRIMARY KEY (user_id, session_id)
            ) WITHOUT ROWID""",
            "CREATE INDEX user_sessions_by_time"
            " ON user_sessions (user_id, updated_at, last_ordinal)",
            "CREATE INDEX user_sessions_by_id ON user_sessions (session_id)",
            "INSERT INTO user_sessions SELECT user_id, session_id, COUNT(*), MIN(said_at),"
            " MAX(said_at), MAX(ordinal) FROM user_turns GROUP BY user_id, session_id",
            """CREATE TABLE user_additions (
                user_id TEXT NOT NULL,
                id TEXT NOT NULL,
                session_id TEXT NOT NULL,
                place TEXT NOT NULL,
                parent TEXT,
                message TEXT NOT NULL,
                basis TEXT NOT NULL,
                thinking_from INTEGER NOT NULL,
                created_at INTEGER NOT NULL,
                reply TEXT,
                turn_id TEXT,
                turn_ids TEXT NOT NULL,
                lines TEXT NOT NULL,
                PRIMARY KEY (user_id, id)
            )""",
            "CREATE INDEX user_additions_by_place ON user_additions (user_id, place, created_at)",
            "CREATE INDEX user_additions_by_message ON user_additions (session_id, message)",
            "CREATE INDEX user_additions_by_age ON user_additions (created_at)",
            # Which additions show each record, so that its text can be taken out of them.
            """CREATE TABLE user_quotes (
                owner_id TEXT NOT NULL,
                record TEXT NOT NULL,
                user_id TEXT NOT NULL,
                addition_id TEXT NOT NULL,
                PRIMARY KEY (owner_id, record, addition_id, user_id)
            ) WITHOUT ROWID""",
        ],
    ),
    Migration("withhold from older turns", forgetting.withhold_from_older_turns),
    Migration(
        "the extractor's queue",
        [
            # Since when it waits for the extractor, and whether the extractor has read it.
            "ALTER TABLE user_turns ADD COLUMN queued_at INTEGER",
            "ALTER TABLE user_turns ADD COLUMN extracted INTEGER NOT NULL DEFAULT 0",
            "CREATE INDEX user_turns_waiting"
            " ON user_turns (user_id, said_at, ordinal) WHERE queued_at IS NOT NULL",
            """CREATE TABLE user_queues (
                user_id TEXT NOT NULL PRIMARY KEY,
                due_at INTEGER NOT NULL,
                failures INTEGER NOT NULL DEFAULT 0,
                holder TEXT,
                held_until INTEGER NOT NULL DEFAULT 0
            ) WITHOUT ROWID""",
            "CREATE INDEX user_queues_by_time ON user_queues (due_at)",
            "ALTER TABLE user_profiles ADD COLUMN learned_summary TEXT NOT NULL DEFAULT ''",
        ],
    ),
    Migration(
        "branches and proposals",
        [
            # Where in its graph the message was answered, as JSON.
            "ALTER TABLE user_additions ADD COLUMN origin TEXT",
            "CREATE INDEX user_additions_by_time"
            " ON user_additions (session_id, user_id, created_at)",
            # The shared id that has yet to accept or refuse it.
            "ALTER TABLE user_memories ADD COLUMN proposed_to TEXT",
            "CREATE INDEX user_memories_proposed"
            " ON user_memories (proposed_to) WHERE proposed_to IS NOT NULL",
            """CREATE TABLE user_forgotten (
                user_id TEXT NOT NULL,
                session_id TEXT NOT NULL,
                mark INTEGER NOT NULL,
                PRIMARY KEY (user_id, session_id, mark)
            ) WITHOUT ROWID""",
            "CREATE INDEX user_forgotten_by_session ON user_forgotten (session_id)",
        ],
    ),
    *forgetting.MIGRATIONS,
    *recall.MIGRATIONS,
    Migration("times of marks", "ALTER TABLE user_forgotten ADD COLUMN said_at INTEGER"),
    Migration(
        "memories by time",
        # As in `user_memories_by_rank`, the condition keeps the index for one statement.
        "CREATE INDEX user_memories_by_time"
        " ON user_memories (user_id, created_at) WHERE corrected <= 1",
    ),
    Migration(
        "memories by time, for lists alone",
        [
            # PostgreSQL infers that condition from `corrected = 0`, but not this one.
            "DROP INDEX user_memories_by_time",
            "CREATE INDEX user_memories_by_time"
            " ON user_memories (user_id, created_at) WHERE corrected + 0 <= 1",
        ],
    ),
    Migration(
        "unusual names",
        # Those in which LIKE cannot find a `Phrase`.
        "CREATE INDEX user_profiles_unusual ON user_profiles (user_id, name)"
        " WHERE length(name) <> length(CAST(name AS BLOB)) AND name GLOB '*[^ -~一-鿿]*'",
        "CREATE INDEX user_profiles_unusual ON user_profiles (user_id)"
        r" WHERE name ~ '[^\t-\r -~\u4e00-\u9fff]'",
    ),
    Migration(
        "names",
        # A search then reads no summary, which PostgreSQL keeps apart anyway. With no condition,
        # SQLite counts this index as larger than `user_profiles_unusual`, and still prefers that.
        "CREATE INDEX user_profiles_names ON user_profiles (user_id, name)",
        [],
    ),
]
