"""One connection in libpq's pipeline mode: statements go out, and answers are taken when needed.

psycopg's own pipeline waits whenever it is left, and talks to the socket after each statement.
This one lets a whole transaction go out in one packet, and its last answers be taken later.
"""

import itertools
import selectors
import time
from collections import OrderedDict, deque
from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.adapt import Transformer
from psycopg.pq import DiagnosticField, ExecStatus, Format, TransactionStatus
from psycopg.pq.abc import PGresult

from . import errors
from .adapters import bind

_PREPARED = 256
_UNSENT_BYTES = 2**12
"""Past so many, the server starts on what it has, while the next statements are put together."""
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)

_Shape = tuple[bytes, tuple[int, ...]]
"""A statement and the types of its parameters."""


class Answer:
    """What the server said to a statement, or to one that was sent many times."""

    __slots__ = ("awaited", "result", "rowcount")

    def __init__(self) -> None:
        self.awaited = 0
        self.result: PGresult | None = None
        self.rowcount = 0


class Pipeline:
    """For one thread at a time. `preamble` sets what a pooler would not keep in the session."""

    def __init__(
        self, connection: psycopg.Connection[Any], *, preamble: bytes | None, standby: bool
    ) -> None:
        self.preamble = preamble
        self.standby = standby
        self.opened_at = self.heard_at = time.monotonic()
        self._connection = connection
        self._wire = connection.pgconn
        self._values = Transformer(connection)
        self._selector = _Selector()
        self._selector.register(self._wire.socket, selectors.EVENT_READ)
        self._names: OrderedDict[_Shape, bytes | None] = OrderedDict()
        self._numbers = itertools.count()
        self._awaited: deque[Answer | _Shape | None] = deque()
        """For each message: a statement's answer, a shape being prepared, or `None` for a sync."""
        self._unsent = 0
        self._wire.enter_pipeline_mode()

    @property
    def closed(self) -> bool:
        return self._connection.closed

    @property
    def unanswered(self) -> bool:
        return bool(self._awaited)

    @property
    def in_transaction(self) -> bool:
        return self._wire.transaction_status != TransactionStatus.IDLE

    def close(self) -> None:
        self._connection.close()

    def alive(self) -> bool:
        """Whether an idle connection can be used, as far as is known with no round trip."""
        try:
            self._wire.consume_input()  # A server's last words,
            self._wire.consume_input()  # and then the end of the stream.
            # A pooler may mix up the answers of two transactions that overlap.
            self._receive(block=self.preamble is not None)
        except psycopg.Error:
            self.close()
        return not self.closed

    def send(
        self,
        sql: bytes,
        params: Sequence[Any] = (),
        *,
        prepare: bool = True,
        answer: Answer | None = None,
    ) -> Answer:
        values, types, formats = bind(params, self._values)
        if prepare and self.preamble is None and (name := self._name((sql, types))):
            self._wire.send_query_prepared(name, values, formats, Format.BINARY)
        else:
            self._wire.send_query_params(sql, values, types, formats, Format.BINARY)
        self._awaited.append(answer := answer or Answer())
        answer.awaited += 1
        self._unsent += len(sql) + sum(map(len, filter(None, values)))
        if self._unsent > _UNSENT_BYTES:
            self.flush()
        return answer

    def _name(self, shape: _Shape) -> bytes | None:
        """A statement is prepared at its second use."""
        if shape not in self._names:
            self._names[shape] = None
            if len(self._names) > _PREPARED and (oldest := self._names.popitem(last=False)[1]):
                self.send(b"DEALLOCATE " + oldest, prepare=False)
            return None
        self._names.move_to_end(shape)
        if (name := self._names[shape]) is None:
            name = self._names[shape] = b"s%d" % next(self._numbers)
            self._wire.send_prepare(name, *shape)
            self._awaited.append(shape)
        return name

    def flush(self) -> None:
        """Have the server start on what was sent."""
        self._unsent = 0
        while self._wire.flush():
            self._selector.modify(self._wire.socket, selectors.EVENT_READ | selectors.EVENT_WRITE)
            self._selector.select()
            self._selector.modify(self._wire.socket, selectors.EVENT_READ)
            self._wire.consume_input()

    def ask(self) -> None:
        """Ask for the answers. After an error, the server skips all statements up to here."""
        self._wire.pipeline_sync()
        self._awaited.append(None)
        self.flush()

    def wait(self) -> None:
        """One round trip. Raises the first error among its answers."""
        try:
            self.ask()
            failure = self._receive()
        except BaseException:
            self.close()  # Lost or interrupted: nobody knows what is still to come.
            raise
        self.heard_at = time.monotonic()
        if failure is not None:
            raise failure

    def _receive(self, *, block: bool = True) -> psycopg.Error | None:
        failure = None
        while self._awaited:
            while self._wire.is_busy():
                if not block:
                    return failure
                self._selector.select()
                self._wire.consume_input()
            if (result := self._wire.get_result()) is None:
                continue  # Between two statements.
            status = result.status
            if status == ExecStatus.FATAL_ERROR:
                error = _error_in(result)
                if errors.lost(error):
                    raise error
                failure = failure or error
            elif status in (ExecStatus.COPY_IN, ExecStatus.COPY_OUT):
                raise psycopg.ProgrammingError("COPY cannot be used here. Use executemany.")
            awaited = self._awaited.popleft()
            done = status not in (ExecStatus.FATAL_ERROR, ExecStatus.PIPELINE_ABORTED)
            if isinstance(awaited, Answer):
                awaited.awaited -= 1
                if done:
                    awaited.result = result
                    count = result.command_tuples
                    awaited.rowcount = -1 if count is None else awaited.rowcount + count
            elif awaited is not None and not done:
                self._names.pop(awaited, None)
        return failure

    def rows(self, result: PGresult) -> list[Any]:
        # Not the shared one: a cursor may be read after its connection was lent to another thread.
        loader = Transformer(self._connection.adapters)
        loader.set_pgresult(result)
        return loader.load_rows(0, result.ntuples, tuple)


def _error_in(result: PGresult) -> psycopg.Error:
    if result.error_field(DiagnosticField.SQLSTATE) is None:  # From libpq, about the connection.
        return psycopg.OperationalError(result.get_error_message())
    return psycopg.errors.error_from_result(result)
