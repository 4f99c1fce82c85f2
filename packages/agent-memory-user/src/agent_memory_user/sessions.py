"""The table `user_turns`: what was said, session by session."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from agent_memory import Index, Text, Transaction, clock
from agent_memory.sql import chunks, marks

from . import ids, ranking
from .inputs import NewTurn, Selection
from .profiles import table as profiles
from .records import Session, Turn

_SELECT = "SELECT id, session_id, speaker, body, said_at FROM user_turns WHERE user_id = ?"


def searchable(turn: NewTurn | Turn) -> str:
    return ranking.turn_text(turn.speaker, turn.text)


def add(
    tx: Transaction, index: Index, user_id: str, new: Sequence[NewTurn], texts: Sequence[Text]
) -> list[str]:
    """Store turns in order. Returns each one's id, or an empty one if it was here already."""
    known = set(_by_id(tx, user_id, [turn.id for turn in new if turn.id]))
    outcome = []
    fresh = []
    for turn, text in zip(new, texts, strict=True):
        turn_id = turn.id or ids.new()
        outcome.append("" if turn_id in known else turn_id)
        if turn_id not in known:
            known.add(turn_id)
            fresh.append((turn_id, turn, text))
    if not fresh:
        return outcome
    rows, documents = [], []
    numbers = profiles.number_turns(tx, user_id, len(fresh))
    for number, (turn_id, turn, text) in zip(numbers, fresh, strict=True):
        session, at = turn.session_id, turn.at or clock.now()
        rows.append((user_id, turn_id, session, number, clock.micros(at), turn.speaker, turn.text))
        attributes = ranking.turn_attributes(session, turn.speaker, turn.text, at, number)
        documents.append((user_id, turn_id, text, user_id, attributes))
    tx.executemany(
        "INSERT INTO user_turns (user_id, id, session_id, ordinal, said_at, speaker, body)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)",
        rows,
    )
    index.put_many(tx, documents)
    return outcome


def sessions(tx: Transaction, user_id: str, wanted: Selection) -> list[Session]:
    rows = tx.execute(
        "SELECT session_id, COUNT(*), MIN(said_at), MAX(said_at) FROM user_turns WHERE user_id = ?"
        " GROUP BY session_id ORDER BY MAX(said_at) DESC, MAX(ordinal) DESC LIMIT ? OFFSET ?",
        (user_id, wanted.most, wanted.offset),
    ).fetchall()
    return [
        Session(session_id, count, clock.moment(first), clock.moment(last))
        for session_id, count, first, last in rows
    ]


def of_session(tx: Transaction, user_id: str, session_id: str) -> list[Turn]:
    sql = f"{_SELECT} AND session_id = ? ORDER BY said_at, ordinal"
    return list(_turns(tx, sql, (user_id, session_id)))


def everything(tx: Transaction, user_id: str) -> list[Turn]:
    return list(_turns(tx, f"{_SELECT} ORDER BY ordinal", (user_id,)))


def matching(
    tx: Transaction, index: Index, user_id: str, query: Text, zone: ZoneInfo, limit: int
) -> list[Turn]:
    ranked = ranking.rank_turns(index.corpus(tx, user_id), query, zone)
    best = [turn_id for turn_id, _ in islice(ranked, limit)]
    found = _by_id(tx, user_id, best)
    return [found[turn_id] for turn_id in best if turn_id in found]


def _by_id(tx: Transaction, user_id: str, wanted: Sequence[str]) -> dict[str, Turn]:
    return {
        turn.id: turn
        for page in chunks(wanted)
        for turn in _turns(tx, f"{_SELECT} AND id IN ({marks(page)})", (user_id, *page))
    }


def _turns(tx: Transaction, sql: str, params: Sequence[Any]) -> Iterator[Turn]:
    for turn_id, session_id, speaker, text, at in tx.execute(sql, params).fetchall():
        yield Turn(turn_id, session_id, speaker, text, clock.moment(at))
