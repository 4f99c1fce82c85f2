"""One transaction, in as few round trips as its function allows.

Statements go down a pipeline, and the function waits only when it needs an answer. So `BEGIN`
travels with the first query, and the last changes travel with `COMMIT`.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import psycopg

from agent_memory import InvalidInput

from . import errors
from .adapters import parameter
from .connections import Connection
from .dialect import Statement, translate

READ = (b"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",)

_cursor_numbers = itertools.count()


class PipelinedTransaction:
    """`failure` is the first error of the server, even if the function caught or wrapped it."""

    def __init__(self, connection: Connection, *, writable: bool) -> None:
        self.writable = writable
        self.failure: psycopg.Error | None = None
        self.committing = False
        self._connection = connection
        self._pipeline: psycopg.Pipeline | None = None
        self._exit = contextlib.ExitStack()
        self._patient = not writable
        self._answered = False
        self._unanswered = False

    def begin(self, statements: Iterable[bytes]) -> None:
        with self._noting_failure():
            self._pipeline = self._exit.enter_context(self._connection.pipeline())
            for statement in statements:
                self._connection.execute(statement, prepare=True)

    def execute(self, sql: str, params: Sequence[Any] = ()) -> "Result":
        values = [parameter(value) for value in params]
        statement = translate(sql)
        prepare = None if statement.plannable else False
        return self._send(
            statement, lambda cursor: cursor.execute(statement.sql, values, prepare=prepare)
        )

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]]) -> "Result":
        # Listed first, since a generator of rows may itself use the transaction.
        values = [[parameter(value) for value in row] for row in rows]
        statement = translate(sql)
        return self._send(statement, lambda cursor: cursor.executemany(statement.sql, values))

    def _send(self, statement: Statement, send: Callable[[psycopg.RawCursor], object]) -> "Result":
        if self._pipeline is None:
            raise InvalidInput("This transaction has ended. Use tx only inside its function.")
        if self.failure is not None:
            if statement.verb != "ROLLBACK" or errors.passing(self.failure):
                raise self.failure
            with contextlib.suppress(psycopg.Error):
                self._pipeline.sync()  # Until then the server skips whatever follows an error.
            self.failure = None
        # Whoever sets a savepoint means to catch errors, so these must come where they belong.
        self._patient |= statement.verb == "SAVEPOINT"
        cursor = psycopg.RawCursor(self._connection)
        cursor.format = psycopg.pq.Format.BINARY
        self._unanswered = True
        with self._noting_failure():
            send(cursor)
        if self._patient or not statement.silent:
            self.wait()
        return Result(self, cursor)

    def wait(self) -> None:
        """Take the answers to all that was sent."""
        if self._pipeline is not None and (self._unanswered or not self._answered):
            with self._noting_failure():
                self._pipeline.sync()
            self._answered, self._unanswered = True, False

    def declare(self, sql: str, params: Sequence[Any] = ()) -> Callable[[int], "Result"]:
        """Leave a query's rows on the server. The result fetches that many more of them."""
        name = f"page_{next(_cursor_numbers)}"
        self.execute(f"DECLARE {name} NO SCROLL CURSOR FOR {sql}", params)
        return lambda size: self.execute(f"FETCH {size:d} FROM {name}")

    def commit(self) -> None:
        # On a connection that died while idle, a COMMIT would have an unknown outcome.
        if not self._answered:
            self.wait()
        if self.failure is not None:
            raise self.failure
        self.committing = True
        with self._noting_failure():
            self._connection.execute(b"COMMIT", prepare=False)
            self._pipeline = None
            self._exit.close()

    def end(self) -> None:
        """Leave the connection outside any transaction, or closed."""
        self._pipeline = None
        try:
            with contextlib.suppress(psycopg.Error):
                self._exit.close()
            with contextlib.suppress(psycopg.Error):
                self._connection.rollback()
        finally:
            if self._connection.pgconn.transaction_status != psycopg.pq.TransactionStatus.IDLE:
                self._connection.close()

    @contextlib.contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            # An error with neither mark is the client's, and the transaction goes on.
            if self.failure is None and (error.sqlstate or errors.lost(error)):
                self.failure = error
            raise


class Result:
    """A cursor as `sqlite3` has them: a statement without rows fetches as empty."""

    __slots__ = ("_cursor", "_tx")

    def __init__(self, tx: PipelinedTransaction, cursor: psycopg.RawCursor) -> None:
        self._tx = tx
        self._cursor = cursor

    @property
    def rowcount(self) -> int:
        self._tx.wait()
        return self._cursor.rowcount

    @property
    def description(self) -> Any:
        return self._cursor.description

    def _has_rows(self) -> bool:
        result = self._cursor.pgresult
        return result is not None and result.status == psycopg.pq.ExecStatus.TUPLES_OK

    def fetchone(self) -> Any:
        return self._cursor.fetchone() if self._has_rows() else None

    def fetchmany(self, size: int = 1) -> list[Any]:
        return self._cursor.fetchmany(size) if self._has_rows() else []

    def fetchall(self) -> list[Any]:
        return self._cursor.fetchall() if self._has_rows() else []

    def __iter__(self) -> Iterator[Any]:
        return iter(self.fetchone, None)
