"""Named migrations, and the ledger of which have been applied."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from .._errors import NewerSchema
from ..engine import Engine, Transaction

Change = str | Sequence[str] | Callable[[Transaction], object]

CORE = "core"


@dataclass(frozen=True)
class Migration:
    """One step of a plugin's schema, applied once, in one transaction.

    `sql` is a statement, a list of them, or a function of `tx`. `postgres` takes its place on
    that engine; without it, the engine translates the types TEXT, INTEGER, REAL and BLOB.
    """

    name: str
    sql: Change
    postgres: Change | None = None


_LEDGER = (
    """CREATE TABLE memory_migrations (
        plugin TEXT NOT NULL, name TEXT NOT NULL, applied_at REAL NOT NULL,
        PRIMARY KEY (plugin, name)
    ) WITHOUT ROWID""",
    """CREATE TABLE memory_tables (
        name TEXT NOT NULL PRIMARY KEY, plugin TEXT NOT NULL
    ) WITHOUT ROWID""",
)


def migrate(
    engine: Engine, plugin: str, migrations: Sequence[Migration], tables: Sequence[str]
) -> None:
    """Apply what is pending, and record whose the tables are. Many processes may do so at once."""
    names = [migration.name for migration in migrations]
    if len(set(names)) < len(names):
        raise ValueError("two migrations have the same name")

    def applied(tx: Transaction) -> set[str]:
        if "memory_migrations" not in engine.tables(tx):
            return set()
        rows = tx.execute("SELECT name FROM memory_migrations WHERE plugin = ?", (plugin,))
        done = {name for (name,) in rows}
        if unknown := done.difference(names):
            raise NewerSchema(
                f"A newer release of {plugin!r} wrote {engine.location}: this one does not know "
                f"the migration {min(unknown)!r}. Upgrade the package."
            )
        return done

    def apply(migration: Migration, tx: Transaction) -> None:
        if migration.name in applied(tx):
            return
        if "memory_migrations" not in engine.tables(tx):
            _run(tx, _LEDGER)
        special = migration.postgres if engine.dialect == "postgres" else None
        _run(tx, migration.sql if special is None else special)
        tx.execute(
            "INSERT INTO memory_migrations (plugin, name, applied_at) VALUES (?, ?, ?)",
            (plugin, migration.name, time.time()),
        )
        claim(tx)

    def claim(tx: Transaction) -> None:
        tx.executemany(
            "INSERT INTO memory_tables (name, plugin) VALUES (?, ?) ON CONFLICT (name) DO NOTHING",
            [(table, plugin) for table in tables],
        )

    done = engine.read(applied)
    for migration in migrations:
        if migration.name not in done:
            engine.migrate(partial(apply, migration))
    if not engine.read(recorded_owners).keys() >= set(tables):
        engine.migrate(claim)


def recorded_owners(tx: Transaction) -> dict[str, str]:
    """The plugin of each table, remembered even after that plugin is uninstalled."""
    return dict(tx.execute("SELECT name, plugin FROM memory_tables").fetchall())


def _run(tx: Transaction, change: Change) -> None:
    if callable(change):
        change(tx)
    else:
        for statement in [change] if isinstance(change, str) else change:
            tx.execute(statement)
