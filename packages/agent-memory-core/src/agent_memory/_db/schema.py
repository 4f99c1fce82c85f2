"""The core's own tables."""

from .._search.migrations import PACKS
from .migrations import Migration

LEDGER_TABLES = ("memory_migrations", "memory_tables")
TABLES = (
    "memory_users",
    "memory_scrubs",
    "memory_sweeps",
    "search_scopes",
    "search_documents",
    "search_packs",
    "memory_erased_threads",
    "user_api_keys",
    "memory_revoked_keys",
    "memory_erased_records",
)

MIGRATIONS = [
    Migration(
        "create",
        [
            """CREATE TABLE memory_users (
                digest BLOB NOT NULL PRIMARY KEY,
                user_id TEXT,
                barred INTEGER NOT NULL,
                erased_at REAL
            ) WITHOUT ROWID""",
            "CREATE TABLE memory_scrubs (token TEXT NOT NULL PRIMARY KEY) WITHOUT ROWID",
            """CREATE TABLE memory_sweeps (
                plugin TEXT NOT NULL PRIMARY KEY,
                swept_at REAL NOT NULL
            ) WITHOUT ROWID""",
            """CREATE TABLE search_scopes (
                index_name TEXT NOT NULL,
                scope TEXT NOT NULL,
                epoch INTEGER NOT NULL,
                version INTEGER NOT NULL,
                removed_in INTEGER NOT NULL,
                PRIMARY KEY (index_name, scope)
            ) WITHOUT ROWID""",
            """CREATE TABLE search_documents (
                index_name TEXT NOT NULL,
                scope TEXT NOT NULL,
                id TEXT NOT NULL,
                user_id TEXT,
                version INTEGER NOT NULL,
                id_is_integer INTEGER NOT NULL,
                attributes TEXT,
                embedder BLOB,
                vector BLOB,
                terms TEXT NOT NULL,
                body TEXT NOT NULL,
                PRIMARY KEY (index_name, scope, id)
            )""",
            "CREATE INDEX search_documents_by_version"
            " ON search_documents (index_name, scope, version)",
            "CREATE INDEX search_documents_by_user"
            " ON search_documents (user_id) WHERE user_id IS NOT NULL",
        ],
    ),
    Migration(
        "erased threads",
        """CREATE TABLE memory_erased_threads (
            thread_digest BLOB NOT NULL,
            user_digest BLOB NOT NULL,
            erased_at INTEGER NOT NULL,
            PRIMARY KEY (thread_digest, user_digest)
        ) WITHOUT ROWID""",
    ),
    Migration(
        "users by id",
        "CREATE INDEX memory_users_by_id ON memory_users (user_id) WHERE user_id IS NOT NULL",
    ),
    Migration(
        "api keys",
        [
            # The plugin user_memory used to own this table, so an older database has it.
            """CREATE TABLE IF NOT EXISTS user_api_keys (
                user_id TEXT NOT NULL,
                id TEXT NOT NULL,
                digest BLOB NOT NULL UNIQUE,
                is_admin INTEGER NOT NULL,
                created_at INTEGER NOT NULL,
                PRIMARY KEY (user_id, id)
            ) WITHOUT ROWID""",
            "UPDATE memory_tables SET plugin = 'core' WHERE name = 'user_api_keys'",
        ],
    ),
    Migration("shared scrubs", "ALTER TABLE memory_scrubs ADD COLUMN scrubber TEXT"),
    Migration(
        "revoked keys",
        "CREATE TABLE memory_revoked_keys (digest BLOB NOT NULL PRIMARY KEY) WITHOUT ROWID",
    ),
    Migration(
        "threads deleted so far",
        "INSERT INTO memory_scrubs (token) SELECT 'deleted threads' FROM memory_users LIMIT 1",
    ),
    Migration(
        "sign-outs", "ALTER TABLE user_api_keys ADD COLUMN sign_outs INTEGER NOT NULL DEFAULT 0"
    ),
    Migration("search packs", PACKS),
    Migration(
        "erased records",
        """CREATE TABLE memory_erased_records (
            user_digest BLOB NOT NULL,
            plugin TEXT NOT NULL,
            note TEXT NOT NULL,
            erased_at INTEGER NOT NULL,
            PRIMARY KEY (user_digest, plugin, note)
        ) WITHOUT ROWID""",
    ),
    Migration(
        "unusual ids",
        # Those in which LIKE cannot find a `Phrase`.
        "CREATE INDEX memory_users_unusual ON memory_users (user_id)"
        " WHERE length(user_id) <> length(CAST(user_id AS BLOB)) AND user_id GLOB '*[^ -~一-鿿]*'",
        "CREATE INDEX memory_users_unusual ON memory_users (user_id)"
        r" WHERE user_id ~ '[^\t-\r -~\u4e00-\u9fff]'",
    ),
]
