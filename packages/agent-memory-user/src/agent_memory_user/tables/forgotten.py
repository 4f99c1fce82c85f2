"""The table `user_forgotten`: marks of messages that must not be recorded if they come again.

A caller may send a whole history long after a turn of it was forgotten. A mark is too short to
tell what was said.
"""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple, Protocol

from agent_memory import Transaction, clock
from agent_memory.sql import for_rows


class Spoken(Protocol):
    @property
    def speaker(self) -> str: ...

    @property
    def text(self) -> str: ...

    @property
    def at(self) -> datetime | None: ...


class Row(NamedTuple):
    session_id: str
    mark: int
    said_at: int | None = None
    """When it was last said, which marks of an earlier release do not tell."""


def mark(session_id: str, said: Spoken) -> int:
    words = f"{session_id}\0{said.speaker}\0{said.text}".encode(errors="replace")
    return int.from_bytes(hashlib.blake2b(words, digest_size=4).digest())


def add(tx: Transaction, user_id: str, session_id: str, said: Iterable[Spoken]) -> None:
    now = clock.now()
    put(
        tx, user_id, (Row(session_id, mark(session_id, x), clock.micros(x.at or now)) for x in said)
    )


def put(tx: Transaction, user_id: str, rows: Iterable[Row]) -> None:
    last = {row[:2]: (user_id, *row) for row in sorted(rows, key=lambda row: row.said_at or 0)}
    for_rows(
        tx,
        "INSERT INTO user_forgotten AS f VALUES {} ON CONFLICT (user_id, session_id, mark)"
        " DO UPDATE SET said_at = excluded.said_at WHERE excluded.said_at > COALESCE(f.said_at, 0)",
        "(?, ?, ?, ?)",
        sorted(last.values()),
    )


def marks_of(tx: Transaction, user_id: str, session_id: str) -> dict[int, int | None]:
    """Each with its `said_at`."""
    sql = "SELECT mark, said_at FROM user_forgotten WHERE user_id = ? AND session_id = ?"
    return dict(tx.execute(sql, (user_id, session_id)).fetchall())


def everything(tx: Transaction, user_id: str) -> list[tuple[object, ...]]:
    """The rows, each without a time that is not known."""
    sql = "SELECT session_id, mark, said_at FROM user_forgotten WHERE user_id = ?"
    return sorted(row[: 2 if row[2] is None else 3] for row in tx.execute(sql, (user_id,)))
