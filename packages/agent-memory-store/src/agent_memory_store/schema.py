"""The store's tables. Times and lifetimes are microseconds (see `agent_memory.clock`)."""

from agent_memory import Migration

INDEX = "store"
TABLES: tuple[str, ...] = ("long_term_memory", "store_cache", "store_user_namespaces")

MIGRATIONS = [
    Migration(
        "create",
        [
            """CREATE TABLE long_term_memory (
                namespace TEXT NOT NULL,
                key TEXT NOT NULL,
                user_id TEXT,
                index_fields TEXT,
                ttl INTEGER,
                created_at INTEGER NOT NULL,
                updated_at INTEGER NOT NULL,
                used_at INTEGER NOT NULL,
                expires_at INTEGER,
                value TEXT NOT NULL,
                PRIMARY KEY (namespace, key)
            )""",
            "CREATE INDEX long_term_memory_by_update ON long_term_memory (namespace, updated_at)",
            "CREATE INDEX long_term_memory_by_user"
            " ON long_term_memory (user_id) WHERE user_id IS NOT NULL",
            "CREATE INDEX long_term_memory_by_expiry"
            " ON long_term_memory (expires_at) WHERE expires_at IS NOT NULL",
            """CREATE TABLE store_cache (
                digest BLOB NOT NULL PRIMARY KEY,
                user_id TEXT,
                kind TEXT NOT NULL,
                namespace TEXT NOT NULL,
                key TEXT NOT NULL,
                expires_at INTEGER,
                encoding TEXT NOT NULL,
                data BLOB NOT NULL
            )""",
            "CREATE INDEX store_cache_by_user ON store_cache (user_id)",
            "CREATE INDEX store_cache_by_expiry"
            " ON store_cache (expires_at) WHERE expires_at IS NOT NULL",
            """CREATE TABLE store_user_namespaces (
                pattern TEXT NOT NULL PRIMARY KEY,
                precedence INTEGER NOT NULL
            ) WITHOUT ROWID""",
        ],
    ),
    # The default patterns have grown. This row has the next start apply them to older items.
    Migration(
        "items under memories",
        """INSERT INTO store_user_namespaces (pattern, precedence) SELECT '', -1
            WHERE EXISTS (SELECT 1 FROM long_term_memory WHERE namespace LIKE '%memories %')""",
    ),
    Migration(
        "threads of cached results",
        [
            # The thread whose run made it: empty if it had none, and null if that is not known.
            "ALTER TABLE store_cache ADD COLUMN thread_id TEXT",
            "CREATE INDEX store_cache_by_thread ON store_cache (thread_id)",
        ],
    ),
]
