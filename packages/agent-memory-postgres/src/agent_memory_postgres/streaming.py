"""`db.aconnect()`: the part of aiosqlite's interface that reads, on cursors in the server."""

import contextlib
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable, Generator, Sequence
from typing import Any, Self, TypeVar

import psycopg

from agent_memory import InvalidInput, offload

from . import errors
from .connections import connect
from .dialect import translate
from .pipeline import Pipeline
from .transaction import READ, PipelinedTransaction, Result
from .url import Address

T = TypeVar("T")

_PAGE = 500


@contextlib.asynccontextmanager
async def streaming(address: Address) -> AsyncIterator["Reader"]:
    """It has a connection of its own, since its user may keep it for a long time."""
    session = _Session(await offload(lambda: connect(address)), address.location)
    try:
        yield Reader(session)
    finally:
        session.close()


class _Session:
    """A question whose asker is cancelled goes on in its thread, and closes after itself."""

    def __init__(self, connection: Pipeline, location: str) -> None:
        self.tx = PipelinedTransaction(connection, READ)
        self._connection = connection
        self._location = location
        self._asking = threading.Lock()
        self._closing = False

    async def ask(self, question: Callable[[], T]) -> T:
        def answer() -> T:
            try:
                with self._asking:
                    return question()
            except psycopg.Error as error:
                raise errors.explained(self._location, error, writable=False) from None
            finally:
                if self._closing:
                    self.close()

        return await offload(answer)

    def close(self) -> None:
        self._closing = True
        if self._asking.acquire(blocking=False):
            self._connection.close()
            self.tx.end()
            self._asking.release()


class Reader:
    def __init__(self, session: _Session) -> None:
        self._session = session

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> "Rows":
        """Await the result, or enter it with `async with`."""
        if translate(sql).verb not in ("SELECT", "WITH", "VALUES"):
            raise InvalidInput("This connection is read-only. Use db.write to change data.")
        return Rows(self._session, lambda: self._session.tx.declare(sql, parameters))

    async def execute_fetchall(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return await (await self.execute(sql, parameters)).fetchall()


class Rows:
    description: Any = None

    _fetch: Callable[[int], Result]

    def __init__(self, session: _Session, declare: Callable[[], Callable[[int], Result]]) -> None:
        self._session = session
        self._declare = declare
        self._rows: deque[Any] = deque()
        self._more = True

    async def __aenter__(self) -> Self:
        self._fetch = await self._session.ask(self._declare)
        await self._turn_page()
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self.close()

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def _turn_page(self) -> None:
        page = await self._session.ask(lambda: self._fetch(_PAGE))
        self.description, self._more = page.description, page.rowcount == _PAGE
        self._rows.extend(page.fetchall())

    async def fetchmany(self, size: int = 1) -> list[Any]:
        while self._more and len(self._rows) < size:
            await self._turn_page()
        return [self._rows.popleft() for _ in range(min(size, len(self._rows)))]

    async def fetchone(self) -> Any:
        return next(iter(await self.fetchmany()), None)

    async def fetchall(self) -> list[Any]:
        return [row async for row in self]

    async def __aiter__(self) -> AsyncIterator[Any]:
        while (row := await self.fetchone()) is not None:
            yield row

    async def close(self) -> None:
        self._more = False
        self._rows.clear()
