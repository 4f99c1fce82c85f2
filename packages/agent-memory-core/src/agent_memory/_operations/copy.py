"""Copying a whole database to another, on any engine."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Any

from .._config import MemoryPluginConfig
from .._db import schema
from .._errors import AgentMemoryError, InvalidInput, PluginFailed, StorageError
from .._logging import get_logger
from .._plugins.base import MemoryPlugin
from .._plugins.registry import Registry
from .._plugins.table_owners import holders
from ..engine import Transaction
from ..sql import columns, count_rows, quoted

Progress = Callable[[int], AbstractContextManager[Callable[[int], object]]]

log = get_logger("agent_memory")

_PAGE = 200
_BOOKKEEPING = (*schema.LEDGER_TABLES, "memory_scrubs", "memory_sweeps")
"""What each database keeps of its own state. It is neither copied nor counted as data."""


def copy_database(
    source: Registry, config: MemoryPluginConfig, progress: Progress
) -> dict[str, int]:
    """Copy one snapshot in one transaction, and return the rows of each table."""
    names = sorted(source.db.read(lambda tx: holders(source, tx)))
    tables = [table for table in schema.TABLES if table not in _BOOKKEEPING]
    tables += [
        table for name in names for table in _ready(source, name).tables if table not in tables
    ]
    with closing(source.for_database(config)) as target:
        if target.db.location == source.db.location:
            raise InvalidInput("The target is the database itself. Name an empty one.")
        seeds = _seeds(target, target.db.read(lambda tx: holders(target, tx)).union(names))
        # Before the plugins are set up there, which would change a database that is in use.
        target.db.read(lambda tx: _require_empty(target, tx, seeds))
        for name in names:
            _ready(target, name)

        def transfer(reading: Transaction) -> dict[str, int]:
            for table in sorted(set(source.db.tables(reading)).difference(tables, _BOOKKEEPING)):
                log.warning("table_not_copied", table=table, cause="No plugin owns it.")
            counts = {table: count_rows(reading, table) for table in tables}

            def fill(writing: Transaction) -> None:
                _require_empty(target, writing, seeds)
                for table in reversed(tables):
                    writing.execute(f"DELETE FROM {quoted(table)}")
                with progress(2 * sum(counts.values())) as advance:
                    for table in tables:
                        original = _Table(source, reading, table, advance)
                        original.copy_to(_Table(target, writing, table, advance))

            target.db.engine.migrate(fill)  # No other write runs meanwhile.
            return counts

        return source.db.read(transfer)


def _ready(registry: Registry, name: str) -> MemoryPlugin:
    plugin = registry.get(name)
    if plugin is None or not registry.prepare(plugin):
        raise PluginFailed(
            f"Nothing was copied: the plugin {name!r} has tables here, but cannot create them. "
            + (f"{plugin.error} Fix it." if plugin else "Install it.")
        )
    return plugin


def _seeds(target: Registry, names: Iterable[str]) -> dict[str, int]:
    """How many rows these plugins put in each table of a database that nobody has used yet."""
    with tempfile.TemporaryDirectory() as folder:
        unused = target.config.model_copy(update={"db_path": str(Path(folder, "unused.db"))})
        with closing(target.for_database(unused)) as registry:
            for plugin in filter(None, map(registry.get, names)):
                registry.prepare(plugin)
            return registry.db.read(
                lambda tx: {table: count_rows(tx, table) for table in registry.db.tables(tx)}
            )


def _require_empty(target: Registry, tx: Transaction, seeds: Mapping[str, int]) -> None:
    for table in target.db.tables(tx):
        beyond_seeds = f"SELECT 1 FROM {quoted(table)} LIMIT 1 OFFSET {seeds.get(table, 0)}"
        if table not in _BOOKKEEPING and tx.execute(beyond_seeds).fetchall():
            raise InvalidInput(
                f"{target.db.location} already holds data, in {table}. Copy to an empty database."
            )


class _Table:
    """One side of a table's copy, with a count and a checksum of each column as it is read."""

    def __init__(
        self,
        registry: Registry,
        tx: Transaction,
        name: str,
        advance: Callable[[int], object],
    ) -> None:
        self._engine, self.tx, self._name, self._advance = registry.db.engine, tx, name, advance
        self.count = 0
        self.sums: dict[str, int] = {}

    def copy_to(self, other: "_Table") -> None:
        names = columns(self.tx, self._name)
        insert = (
            f"INSERT INTO {quoted(self._name)} ({', '.join(map(quoted, names))})"
            f" VALUES ({', '.join('?' * len(names))})"
        )
        try:
            for rows in self.pages(names):
                other.tx.executemany(insert, rows)
            for _ in other.pages(names):
                pass
        except AgentMemoryError:
            raise
        except Exception as error:
            # The first line alone: those that follow may quote a whole row.
            raise self._failure(str(error).partition("\n")[0]) from error
        if other.count != self.count:
            raise self._failure(f"it has {self.count:,} rows, but {other.count:,} arrived")
        for name, checksum in self.sums.items():
            if other.sums.get(name, checksum) != checksum:
                raise self._failure(f"values in its column {name} changed on the way")

    def pages(self, names: list[str]) -> Iterator[list[Any]]:
        self.sums = dict.fromkeys(names, 0)
        sql = f"SELECT {', '.join(map(quoted, names))} FROM {quoted(self._name)}"
        for rows in self._engine.pages(self.tx, sql, _PAGE):
            self.count += len(rows)
            for name, values in zip(names, zip(*rows, strict=True), strict=True):
                if not all(isinstance(value, str | bytes | int | float | None) for value in values):
                    self.sums.pop(name, None)  # A type that the other engine cannot have.
                elif name in self.sums:
                    self.sums[name] += sum(map(hash, values))
            yield rows
            self._advance(len(rows))

    def _failure(self, cause: str) -> StorageError:
        return StorageError(
            f"Nothing was copied, because of the table {self._name}: {cause.rstrip('.')}. "
            "Check that its values have the types of their columns, and that the target has room."
        )
