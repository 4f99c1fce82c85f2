"""Copying a whole database to another, on any engine."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing

from . import _schema
from ._config import MemoryPluginConfig
from ._errors import InvalidInput, PluginFailed, StorageError
from ._holdings import columns, count_rows, holders, quoted
from ._manager import MemoryPluginManager
from ._plugin import MemoryPlugin
from .engine import Transaction

Progress = Callable[[int], AbstractContextManager[Callable[[int], object]]]

_PAGE = 500
_BOOKKEEPING = ("memory_scrubs", "memory_sweeps")


def copy(
    source: MemoryPluginManager, config: MemoryPluginConfig, progress: Progress
) -> dict[str, int]:
    """Copy one snapshot in one transaction, and return the rows of each table."""
    names = sorted(source.db.read(lambda tx: holders(source, tx)))
    tables = [table for table in _schema.TABLES if table not in _BOOKKEEPING]
    tables += [table for name in names for table in _ready(source, name).tables]
    with closing(MemoryPluginManager(config)) as target:
        target.discover()
        if target.db.location == source.db.location:
            raise InvalidInput("The target is the database itself. Name an empty one.")
        target.db.read(lambda tx: _require_empty(target, tx))
        for name in names:
            _ready(target, name)

        def transfer(reading: Transaction) -> dict[str, int]:
            expected = {table: count_rows(reading, table) for table in tables}

            def fill(writing: Transaction) -> None:
                with progress(sum(expected.values())) as advance:
                    _require_empty(target, writing, seeded)
                    for table in reversed(tables):
                        writing.execute(f"DELETE FROM {quoted(table)}")
                    for table in tables:
                        _copy_table(source, reading, writing, table, advance)
                        if (copied := count_rows(writing, table)) != expected[table]:
                            raise StorageError(
                                f"Nothing was copied: {table} has {expected[table]:,} rows, but "
                                f"{copied:,} arrived. Run `agent-memory doctor`."
                            )

            target.db.write(fill)
            return expected

        # Rows that a migration put there are replaced by the source's.
        seeded = target.db.read(lambda tx: {table: count_rows(tx, table) for table in tables})
        return source.db.read(transfer)


def _ready(manager: MemoryPluginManager, name: str) -> MemoryPlugin:
    plugin = manager.get(name)
    if plugin is None or not manager._prepare(plugin):
        raise PluginFailed(
            f"Nothing was copied: the plugin {name!r} has tables here, but cannot create them. "
            + (f"{plugin.error} Mend it." if plugin else "Install it.")
        )
    return plugin


def _require_empty(
    target: MemoryPluginManager, tx: Transaction, seeded: dict[str, int] | None = None
) -> None:
    for table in target.db.tables(tx):
        allowed = (seeded or {}).get(table, 0)
        if table not in _schema.LEDGER_TABLES + _BOOKKEEPING and count_rows(tx, table) > allowed:
            raise InvalidInput(
                f"{target.db.location} already holds data, in {table}. Copy to an empty database."
            )


def _copy_table(
    source: MemoryPluginManager,
    reading: Transaction,
    writing: Transaction,
    table: str,
    advance: Callable[[int], object],
) -> None:
    names = [quoted(name) for name in columns(reading, table)]
    listed, marks = ", ".join(names), ", ".join("?" * len(names))
    for rows in source.db._engine.pages(reading, f"SELECT {listed} FROM {quoted(table)}", _PAGE):
        writing.executemany(f"INSERT INTO {quoted(table)} ({listed}) VALUES ({marks})", rows)
        advance(len(rows))
