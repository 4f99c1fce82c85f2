"""The tables. `checkpoints` and `writes` are the stock SQLite saver's, column for column."""

from agent_memory import Migration, Transaction

from .tables import threads

TABLES: tuple[str, ...] = ("checkpoint_threads", *threads.CONTENT_TABLES, "checkpoint_holds")

_STOCK = (
    """checkpoints (
        thread_id TEXT NOT NULL,
        checkpoint_ns TEXT NOT NULL DEFAULT '',
        checkpoint_id TEXT NOT NULL,
        parent_checkpoint_id TEXT,
        type TEXT,
        checkpoint BLOB,
        metadata BLOB,
        PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id)
    )""",
    """writes (
        thread_id TEXT NOT NULL,
        checkpoint_ns TEXT NOT NULL DEFAULT '',
        checkpoint_id TEXT NOT NULL,
        task_id TEXT NOT NULL,
        task_path TEXT NOT NULL DEFAULT '',
        idx INTEGER NOT NULL,
        channel TEXT NOT NULL,
        type TEXT,
        value BLOB,
        PRIMARY KEY (thread_id, checkpoint_ns, checkpoint_id, task_id, idx)
    )""",
)

_OWN = (
    """CREATE TABLE checkpoint_threads (
        thread_id TEXT NOT NULL PRIMARY KEY,
        user_id TEXT,
        created_at REAL NOT NULL,
        updated_at REAL NOT NULL,
        revision INTEGER NOT NULL,
        last_part INTEGER NOT NULL,
        secret_type TEXT,
        secret BLOB,
        pruned_at REAL NOT NULL DEFAULT 0
    ) WITHOUT ROWID""",
    "CREATE INDEX checkpoint_threads_by_user ON checkpoint_threads (user_id)",
    """CREATE TABLE checkpoint_parts (
        thread_id TEXT NOT NULL,
        seq INTEGER NOT NULL,
        digest BLOB NOT NULL,
        checksum INTEGER NOT NULL,
        type TEXT NOT NULL,
        value BLOB NOT NULL,
        PRIMARY KEY (thread_id, seq)
    )""",
    "CREATE INDEX checkpoint_parts_by_digest ON checkpoint_parts (thread_id, digest, seq)",
    """CREATE TABLE checkpoint_transcripts (
        thread_id TEXT NOT NULL,
        checkpoint_ns TEXT NOT NULL,
        transcript_id TEXT NOT NULL,
        head INTEGER NOT NULL,
        base INTEGER NOT NULL,
        parent_transcript_id TEXT,
        fork_seq INTEGER,
        type TEXT NOT NULL,
        value BLOB NOT NULL,
        PRIMARY KEY (thread_id, checkpoint_ns, transcript_id, head)
    )""",
    """CREATE TABLE checkpoint_runs (
        thread_id TEXT NOT NULL,
        run_id TEXT NOT NULL,
        PRIMARY KEY (thread_id, run_id)
    ) WITHOUT ROWID""",
    "CREATE INDEX checkpoint_runs_by_run ON checkpoint_runs (run_id)",
    """CREATE TABLE checkpoint_holds (
        thread_id TEXT NOT NULL PRIMARY KEY,
        holder TEXT NOT NULL,
        expires_at REAL NOT NULL
    ) WITHOUT ROWID""",
)


def _create_or_adopt(tx: Transaction) -> None:
    for table in _STOCK:
        tx.execute(f"CREATE TABLE IF NOT EXISTS {table}")
    if not tx.execute(
        "SELECT 1 FROM pragma_table_info('writes') WHERE name = 'task_path'"
    ).fetchall():
        tx.execute("ALTER TABLE writes ADD COLUMN task_path TEXT NOT NULL DEFAULT ''")
    for statement in _OWN:
        tx.execute(statement)


def _add_leases(tx: Transaction) -> None:
    tx.execute("ALTER TABLE checkpoint_threads ADD COLUMN holder TEXT NOT NULL DEFAULT ''")
    tx.execute("ALTER TABLE checkpoint_threads ADD COLUMN held_until REAL NOT NULL DEFAULT 0")


def _add_finished(tx: Transaction) -> None:
    tx.execute("ALTER TABLE checkpoint_threads ADD COLUMN finished INTEGER")
    # This writes every column of today's row, so it belongs to the last migration that adds one.
    threads.adopt_strays(tx)


MIGRATIONS = [
    Migration(
        "create",
        _create_or_adopt,
        # PostgresSaver has a table `checkpoints` in another format: better to fail than share it.
        postgres=[*(f"CREATE TABLE {table}" for table in _STOCK), *_OWN],
    ),
    Migration(
        "threads by last write",
        [
            "DROP INDEX checkpoint_threads_by_user",
            "CREATE INDEX checkpoint_threads_by_user"
            " ON checkpoint_threads (user_id, updated_at DESC, thread_id)",
            "CREATE INDEX checkpoint_threads_by_write"
            " ON checkpoint_threads (updated_at DESC, thread_id)",
        ],
    ),
    Migration("leases of runs", _add_leases),
    Migration("finished threads", _add_finished),
    Migration(
        "stock rows",
        "CREATE INDEX checkpoints_not_compact ON checkpoints (thread_id)"
        " WHERE COALESCE(type, '') <> 'compact/1'",
    ),
]
