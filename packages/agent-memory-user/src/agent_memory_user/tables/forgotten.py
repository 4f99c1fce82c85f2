"""The table `user_forgotten`: marks of messages that must not be recorded if they come again.

A caller may send a whole history long after a turn of it was forgotten. A mark is too short to
tell what was said.
"""

import hashlib
from collections.abc import Iterable
from typing import Protocol

from agent_memory import Transaction
from agent_memory.sql import for_rows


class Spoken(Protocol):
    @property
    def speaker(self) -> str: ...

    @property
    def text(self) -> str: ...


def mark(session_id: str, said: Spoken) -> int:
    words = f"{session_id}\0{said.speaker}\0{said.text}".encode(errors="replace")
    return int.from_bytes(hashlib.blake2b(words, digest_size=4).digest())


def add(tx: Transaction, user_id: str, session_id: str, said: Iterable[Spoken]) -> None:
    sql = "INSERT INTO user_forgotten VALUES {} ON CONFLICT DO NOTHING"
    marks = sorted({mark(session_id, each) for each in said})
    for_rows(tx, sql, "(?, ?, ?)", [(user_id, session_id, each) for each in marks])


def marks_of(tx: Transaction, user_id: str, session_id: str) -> set[int]:
    sql = "SELECT mark FROM user_forgotten WHERE user_id = ? AND session_id = ?"
    return {each for (each,) in tx.execute(sql, (user_id, session_id))}
