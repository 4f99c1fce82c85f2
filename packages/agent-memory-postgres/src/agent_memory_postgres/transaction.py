"""One transaction, in as few round trips as its function allows.

Statements go down a pipeline, and the function waits only when it needs an answer. So `BEGIN`
travels with the first query, and the last changes travel with `COMMIT`.
"""

import contextlib
import functools
import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import psycopg
from psycopg.pq import ExecStatus

from agent_memory import InvalidInput

from . import errors, locks, planner
from .dialect import Statement, translate
from .pipeline import Answer, Pipeline

_TRUSTED_IDLE = 10.0
"""Seconds of silence after which a connection must answer before it is given a commit."""

_cursor_numbers = itertools.count()


@dataclass(frozen=True, slots=True)
class Mode:
    """How a transaction begins. The numbers are those of `locks`."""

    isolation: Literal["SERIALIZABLE", "REPEATABLE READ", "READ COMMITTED"]
    writable: bool = True
    gate: int | None = locks.GATE
    subjects: frozenset[int] = frozenset()
    taken: tuple[int, ...] = ()
    lock_wait: float = 0
    """Seconds that it waits for the gate, for those that it takes, and for locks after those."""
    user: bytes | None = None
    """The digest of the user whose exclusive write it is."""

    @property
    def migration(self) -> bool:
        return locks.LONG in self.taken

    @property
    def fast(self) -> bool:
        return self.isolation == "READ COMMITTED"


READ = Mode("REPEATABLE READ", writable=False, gate=None)


class PipelinedTransaction:
    """`failure` is the first error of the server, even if the function caught or wrapped it."""

    def __init__(self, connection: Pipeline, mode: Mode) -> None:
        self.writable = mode.writable
        self.failure: psycopg.Error | None = None
        self.committing = False
        self.pipelined = False
        """Whether even queries wait only when their rows are fetched."""
        self.growth = planner.Growth()
        self._connection = connection
        self._mode = mode
        self._users: set[bytes] = set()
        self._patient = False
        self._begun = self._answered = self._ended = False

    def execute(self, sql: str, params: Sequence[Any] = ()) -> "Result":
        return self._run(translate(sql), [params])

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]]) -> "Result":
        # Listed first, since a generator of rows may itself use the transaction.
        return self._run(translate(sql), [tuple(row) for row in rows])

    def expect(self, sql: str, params: Sequence[Any], rows: int) -> None:
        self._run(_checked(sql, len(params)), [(*params, rows)])

    def guard_users(self, users: Mapping[bytes, str]) -> bool:
        if self._mode.fast:
            with self._sending():
                locks.admit_users(self._connection, users)
        elif self.writable:
            self._users.update(users)
        return self._mode.fast

    def declare(self, sql: str, params: Sequence[Any] = ()) -> Callable[[int], "Result"]:
        """Leave a query's rows on the server. The result fetches that many more of them."""
        name = f"page_{next(_cursor_numbers)}"
        self.execute(f"DECLARE {name} NO SCROLL CURSOR FOR {sql}", params)
        return lambda size: self.execute(f"FETCH {size:d} FROM {name}")

    def _run(self, statement: Statement, rows: Sequence[Sequence[Any]]) -> "Result":
        if statement.verb == "ROLLBACK" and self.failure and not errors.passing(self.failure):
            self.failure = None
        # Whoever sets a savepoint means to catch errors, so these must come where they belong.
        self._patient |= statement.verb == "SAVEPOINT"
        answer, connection = Answer(), self._connection
        with self._sending():
            for row in rows:
                connection.send(statement.sql, row, prepare=statement.plannable, answer=answer)
            if self._patient or not (self.pipelined or (statement.silent and self.writable)):
                self.wait()
            elif not self.pipelined:
                connection.flush()
        grown = statement.inserts and self.growth.due(sum(map(len, rows)))
        if grown and not (self.pipelined or self._mode.migration):
            planner.analyze_grown(self)
        return Result(self, connection, answer)

    @contextlib.contextmanager
    def _sending(self) -> Iterator[None]:
        if self._ended:
            raise InvalidInput("This transaction has ended. Use tx only inside its function.")
        if self.failure is not None:
            raise self.failure
        try:
            if not self._begun:
                self._begin()
            yield
        except psycopg.Error as error:
            # An error with neither mark is the client's, and the transaction goes on.
            if self.failure is None and (error.sqlstate or errors.lost(error)):
                self.failure = error
            raise

    def begin(self) -> None:
        """Without this, it begins with its first statement."""
        with self._sending():
            pass

    def _begin(self) -> None:
        self._begun = True
        connection, mode = self._connection, self._mode
        if mode.taken:
            locks.take_for_session(connection, mode.taken, mode.lock_wait)
        access = "" if mode.writable else " READ ONLY"
        connection.send(f"BEGIN ISOLATION LEVEL {mode.isolation}{access}".encode(), prepare=False)
        if connection.preamble:
            connection.send(connection.preamble)
        if mode.taken:
            locks.hand_to_transaction(connection, mode.taken)
            locks.wait_at_most(connection, mode.lock_wait)
        if mode.gate is not None:
            if mode.lock_wait and not mode.taken:
                locks.share_patiently(connection, mode.gate, mode.lock_wait)
            else:
                locks.share(connection, mode.gate)
        if mode.subjects:
            locks.share_or_fail(connection, mode.subjects)
        if mode.taken:
            try:
                connection.wait()
            except psycopg.Error:
                connection.close()  # Its session may be left with a lock.
                raise

    def wait(self) -> None:
        """Take the answers to all that was sent."""
        with self._sending():
            self._connection.wait()
        self._answered = True

    def commit(self) -> None:
        connection = self._connection
        if not self.writable and self.pipelined:
            if connection.unanswered:
                self.wait()
            with self._sending():
                self.committing = self._ended = True
                connection.send(b"COMMIT", prepare=False)
                connection.ask()  # Nothing depends on the answer. The next borrower takes it.
            return
        # On a connection that died while idle, a COMMIT would have an unknown outcome.
        trusted = self._mode.fast and time.monotonic() - connection.heard_at < _TRUSTED_IDLE
        if not (self._answered or trusted):
            self.wait()
        with self._sending():
            if self._users:
                locks.confirm_users(connection, self._users)
            if self._mode.user is not None:
                locks.mark_user(connection, self._mode.user)
            self.committing = True
            connection.send(b"COMMIT", prepare=False)
            connection.wait()
            self._ended = True

    def end(self) -> None:
        """Leave the connection outside any transaction, or closed."""
        connection, unfinished = self._connection, self._begun and not self._ended
        self._ended = True
        if unfinished and not connection.closed:
            if connection.unanswered:
                with contextlib.suppress(psycopg.Error):
                    connection.wait()
            try:
                if connection.in_transaction:
                    connection.send(b"ROLLBACK", prepare=False)
                    connection.wait()
            except psycopg.Error:
                connection.close()


@functools.lru_cache(maxsize=1024)
def _checked(sql: str, params: int) -> Statement:
    """The statement, as one that fails unless it has as many rows as one more parameter says."""
    statement = translate(sql)
    rows = statement.sql.rstrip(b"; ") + (b" RETURNING 1" if statement.silent else b"")
    check = locks.failing_unless(f"COUNT(*) = ${params + 1}", errors.UNEXPECTED).encode()
    whole = b"WITH expected AS (%b) SELECT %b FROM expected" % (rows, check)
    return statement._replace(sql=whole, silent=True)


class Result:
    """A cursor as `sqlite3` has them: a statement without rows fetches as empty."""

    __slots__ = ("_answer", "_connection", "_rows", "_tx")

    def __init__(self, tx: PipelinedTransaction, connection: Pipeline, answer: Answer) -> None:
        self._tx = tx
        self._connection = connection
        self._answer = answer
        self._rows: Iterator[Any] | None = None

    def _answered(self) -> Answer:
        if self._answer.awaited or (self._answer.result is None and self._tx.failure):
            self._tx.wait()
        return self._answer

    @property
    def rowcount(self) -> int:
        return self._answered().rowcount

    @property
    def description(self) -> Any:
        result = self._answered().result
        if result is None or result.status != ExecStatus.TUPLES_OK:
            return None
        names = (result.fname(column) or b"" for column in range(result.nfields))
        return [(name.decode(), *[None] * 6) for name in names]

    def __iter__(self) -> Iterator[Any]:
        if self._rows is None:
            result = self._answered().result
            self._rows = iter(self._connection.rows(result) if result is not None else ())
        return self._rows

    def fetchone(self) -> Any:
        return next(iter(self), None)

    def fetchmany(self, size: int = 1) -> list[Any]:
        return list(itertools.islice(self, size))

    def fetchall(self) -> list[Any]:
        return list(self)
