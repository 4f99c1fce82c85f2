"""A PostgreSQL database as an `Engine`."""

import asyncio
import contextvars
import time
import weakref
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, closing
from pathlib import Path
from typing import Any, TypeVar, cast

import psycopg

from agent_memory import ConfigError
from agent_memory.engine import Engine, Transaction

from . import errors, planner
from .connections import connect
from .deferred import Deferred, Job
from .retry import Retrier
from .streaming import streaming
from .transaction import PipelinedTransaction
from .url import parse
from .write_order import WriteOrder

T = TypeVar("T")

_TABLES = (
    "pg_class WHERE relkind IN ('r', 'p')"
    " AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())"
)
_OUR_TABLES = f"{_TABLES} AND relname IN (SELECT name FROM memory_tables)"

_NEEDED_SETTINGS = {
    "fsync": "a power cut can lose acknowledged writes and damage the database",
    "autovacuum": "old row versions pile up",
}


class PostgresEngine(Engine):
    dialect = "postgres"

    def __init__(self, url: str) -> None:
        super().__init__()
        self._address = parse(url)
        self.location = self._address.location
        self._retrier = Retrier(self._address)
        self._order = WriteOrder(self.writing.submit)
        self._deferred = Deferred(self._retrier, self.stragglers.outlast)
        self._disconnect = weakref.finalize(self, self._retrier.close)

    def read(self, fn: Callable[[Transaction], T]) -> T:
        return self._retrier.read(fn)

    def write(self, fn: Callable[[Transaction], T], subject: str | None = None) -> T:
        with self._order.turn(subject):
            return self._retrier.write(fn)

    async def awrite(self, fn: Callable[[Transaction], T], subject: str | None = None) -> T:
        return await self.awrite_then(fn, subject, lambda: None)

    async def awrite_then(
        self, fn: Callable[[Transaction], T], subject: str | None, committed: Callable[[], None]
    ) -> T:
        outcome: Future[T] = Future()
        waiter, context = asyncio.wrap_future(outcome), contextvars.copy_context()
        asked_at = time.monotonic()

        def write() -> T:
            caller = ([subject] if subject else [], waiter)
            with self._order.turn(subject), self.stragglers.running([caller]):
                if waiter.cancelled():
                    raise asyncio.CancelledError
                result = self._retrier.write(fn, waited=time.monotonic() - asked_at)
            committed()
            return result

        def job() -> None:
            if outcome.set_running_or_notify_cancel():
                try:
                    outcome.set_result(context.run(write))
                except BaseException as error:
                    outcome.set_exception(error)

        self._order.submit(subject, job)
        return await waiter

    def defer(
        self,
        fn: Callable[[Transaction], object],
        failed: Callable[[BaseException], None],
        committed: Callable[[], None],
    ) -> None:
        self._deferred.add(Job(fn, failed, committed))

    def write_batch(
        self,
        fn: Callable[[Transaction], T],
        subjects: Collection[str],
        *,
        fast: bool,
        patient: bool,
    ) -> T:
        with self._order.turn(min(subjects) if len(subjects) == 1 else None):
            if fast:
                return self._retrier.write_fast(fn, subjects)
            return self._retrier.write(fn) if patient else self._retrier.write_shared(fn)

    def write_exclusive(
        self, fn: Callable[[Transaction], T], subject: str | None, user: bytes | None
    ) -> T:
        return self._retrier.write_exclusive(fn, subject, user)

    def pipeline(self, tx: Transaction) -> None:
        cast(PipelinedTransaction, tx).pipelined = True

    def expect(self, tx: Transaction, sql: str, params: Sequence[Any], rows: int) -> None:
        cast(PipelinedTransaction, tx).expect(sql, params, rows)

    def guard_users(self, tx: Transaction, users: Mapping[bytes, str]) -> bool:
        return cast(PipelinedTransaction, tx).guard_users(users)

    def migrate(self, fn: Callable[[Transaction], T]) -> T:
        def change(tx: Transaction) -> T:
            result = fn(tx)
            if "memory_tables" in self.tables(tx):
                _advance_sequences(tx)
                planner.assume_many_rows(tx)
            return result

        return self._retrier.write_alone(change)

    def aconnect(self) -> AbstractAsyncContextManager[Any]:
        return streaming(self._address)

    def tables(self, tx: Transaction) -> list[str]:
        return [name for (name,) in tx.execute(f"SELECT relname FROM {_TABLES} ORDER BY relname")]

    def pages(self, tx: Transaction, sql: str, size: int) -> Iterator[list[Any]]:
        fetch = cast(PipelinedTransaction, tx).declare(sql)
        while rows := fetch(size).fetchall():
            yield rows

    def sizes(self) -> dict[str, int]:
        sql = f"SELECT relname, pg_total_relation_size(oid) FROM {_TABLES}"
        return dict(self.read(lambda tx: tx.execute(sql).fetchall()))

    def problems(self) -> list[str]:
        def examine(tx: Transaction) -> list[str]:
            unfinished = tx.execute(
                "SELECT CAST(CAST(indexrelid AS regclass) AS TEXT) FROM pg_index"
                f" WHERE NOT indisvalid AND indrelid IN (SELECT oid FROM {_OUR_TABLES})"
            )
            return [
                f"The index {name} is invalid. Run: REINDEX INDEX {name}" for (name,) in unfinished
            ] + [
                f"The server has {name} off, so {harm}. Turn it on in postgresql.conf."
                for name, harm in _NEEDED_SETTINGS.items()
                if tx.execute("SELECT current_setting(?)", (name,)).fetchone() == ("off",)
            ]

        return self.read(examine)

    def scrub(self) -> bool:
        # ANALYZE, because the planner's statistics hold sample values, user ids among them.
        self._vacuum("SKIP_LOCKED, ANALYZE")
        return True

    def reclaim(self) -> None:
        self._vacuum("SKIP_LOCKED")

    def _vacuum(self, options: str) -> None:
        """Neither readers nor writers wait for this."""
        name = "format('%I.%I', current_schema(), relname)"
        sql = f"SELECT string_agg({name}, ', ') FROM {_OUR_TABLES}"
        (names,) = self.read(lambda tx: tx.execute(sql).fetchone())
        with closing(connect(self._address)) as connection:
            try:
                connection.send(f"VACUUM ({options}) {names}".encode())
                connection.wait()
            except psycopg.Error as error:
                raise errors.explained(self.location, error, writable=True) from None

    def backup(self, path: Path) -> None:
        raise ConfigError(
            "backup works on a file. Back a server up with: "
            f"pg_dump --format=custom --file=FILE '{self.location}'. "
            "Or make a SQLite file of it with: agent-memory copy FILE"
        )

    def close(self) -> None:
        self._deferred.flush()
        self._disconnect()


def _advance_sequences(tx: Transaction) -> None:
    """Rows that were copied in bring their own numbers, which new rows must not get again."""
    numbered = tx.execute(
        "SELECT * FROM (SELECT quote_ident(relname), quote_ident(attname),"
        " pg_get_serial_sequence(quote_ident(relname), attname) AS counter"
        f" FROM pg_attribute JOIN (SELECT oid, relname FROM {_OUR_TABLES}) AS ours"
        " ON attrelid = ours.oid WHERE attnum > 0 AND NOT attisdropped OFFSET 0) AS all_columns"
        " WHERE counter IS NOT NULL"
    )
    for table, column, sequence in numbered.fetchall():
        tx.execute(
            f"SELECT setval(?, MAX({column})) FROM {table}"
            f" HAVING MAX({column}) >= (SELECT last_value FROM {sequence})",
            (sequence,),
        )
