"""The tables `user_turns` and `user_sessions`: what was said, session by session."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from agent_memory import Index, Text, Transaction, clock
from agent_memory.sql import chunks, for_rows, marks

from .. import ids, recall
from ..inputs import NewTurn, Selection
from ..results import Session, Turn
from . import additions, profiles
from .scope import GENERAL, Scope, owner

USER, ASSISTANT, TOOL = "user", "assistant", "tool"

_COLUMNS = "id, session_id, speaker, body, said_at, agent, shown, repeated"


class Stored(NamedTuple):
    """A turn, with what only we need to know of it."""

    turn: Turn
    shown: str | None = None
    """What is left of its text, if sentences were withheld."""
    repeated: bool = False

    def for_a_model(self) -> str:
        return (self.turn.text if self.shown is None else self.shown).strip()


def searchable(turn: NewTurn | Turn) -> str:
    return recall.turn_text(turn.speaker, turn.text)


def add(
    tx: Transaction, index: Index, user_id: str, new: Sequence[NewTurn], texts: Sequence[Text]
) -> list[Stored]:
    """Store turns in order, and return those that were not here already."""
    known = set(by_id(tx, owner(user_id), [turn.id for turn in new if turn.id]))
    fresh: list[tuple[Stored, Text]] = []
    for each, text in zip(new, texts, strict=True):
        if (turn_id := each.id or ids.new()) not in known:
            known.add(turn_id)
            at = each.at or clock.now()
            turn = Turn(turn_id, each.session_id, each.speaker, each.text, at, each.agent)
            fresh.append((Stored(turn, each.shown, each.repeated), text))
    if not fresh:
        return []
    rows, documents, spans = [], [], []
    numbers = profiles.number_turns(tx, user_id, len(fresh))
    for number, ((turn, shown, repeated), text) in zip(numbers, fresh, strict=True):
        session, said_at = turn.session_id, clock.micros(turn.at)
        own = turn.id, session, turn.speaker, turn.text, said_at, turn.agent or GENERAL
        rows.append((user_id, number, *own, shown, int(repeated)))
        attributes = recall.turn_attributes(session, turn.speaker, turn.text, turn.at, number)
        documents.append((user_id, turn.id, text, user_id, attributes))
        spans.append((session, int(not repeated), said_at, number))
    insert = f"INSERT INTO user_turns (user_id, ordinal, {_COLUMNS}) VALUES {{}}"
    for_rows(tx, insert, f"({marks(rows[0])})", rows)
    index.put_many(tx, documents)
    _extend_sessions(tx, user_id, spans)
    return [stored for stored, _ in fresh]


def _extend_sessions(tx: Transaction, user_id: str, spans: list[tuple[str, int, int, int]]) -> None:
    rows = []
    for session_id, own in groupby(sorted(spans), itemgetter(0)):
        _, counts, times, numbers = zip(*own, strict=True)
        rows.append((user_id, session_id, sum(counts), min(times), max(times), max(numbers)))
    for_rows(
        tx,
        "INSERT INTO user_sessions AS s (user_id, session_id, turn_count, started_at, updated_at,"
        " last_ordinal) VALUES {} ON CONFLICT (user_id, session_id) DO UPDATE SET"
        " turn_count = s.turn_count + excluded.turn_count, last_ordinal = excluded.last_ordinal,"
        " started_at = CASE WHEN excluded.started_at < s.started_at"
        " THEN excluded.started_at ELSE s.started_at END,"
        " updated_at = CASE WHEN excluded.updated_at > s.updated_at"
        " THEN excluded.updated_at ELSE s.updated_at END",
        "(?, ?, ?, ?, ?, ?)",
        rows,
    )


def delete(
    tx: Transaction, index: Index, user_id: str, session_id: str, turn_ids: Sequence[str]
) -> int:
    """Delete turns of one session, and the excerpts that were made of them."""
    index.delete(tx, user_id, *turn_ids)
    additions.take_out(tx, user_id, map(additions.of_turn, turn_ids))
    for some in chunks(turn_ids):
        sql = f"DELETE FROM user_turns WHERE user_id = ? AND id IN ({marks(some)})"
        tx.execute(sql, (user_id, *some))
    session = "WHERE user_id = ? AND session_id = ?"
    tx.execute(f"DELETE FROM user_sessions {session}", (user_id, session_id))
    tx.execute(
        "INSERT INTO user_sessions SELECT user_id, session_id, SUM(1 - repeated), MIN(said_at),"
        f" MAX(said_at), MAX(ordinal) FROM user_turns {session} GROUP BY user_id, session_id",
        (user_id, session_id),
    )
    return len(turn_ids)


def sessions(tx: Transaction, scope: Scope, wanted: Selection) -> list[Session]:
    readable, params = scope.readable
    if scope.as_owner:
        sql = (
            "SELECT session_id, turn_count, started_at, updated_at FROM user_sessions"
            f" WHERE {readable} ORDER BY updated_at DESC, last_ordinal DESC"
        )
    else:
        sql = (
            "SELECT session_id, COUNT(*), MIN(said_at), MAX(said_at) FROM user_turns"
            f" WHERE {readable} GROUP BY session_id ORDER BY MAX(said_at) DESC, MAX(ordinal) DESC"
        )
    rows = tx.execute(f"{sql} LIMIT ? OFFSET ?", (*params, wanted.most, wanted.offset)).fetchall()
    return [
        Session(session_id, count, clock.moment(first), clock.moment(last))
        for session_id, count, first, last in rows
    ]


def users_of(tx: Transaction, session_id: str) -> set[str]:
    rows = tx.execute("SELECT user_id FROM user_sessions WHERE session_id = ?", (session_id,))
    return {user_id for (user_id,) in rows}


def ids_of(tx: Transaction, user_id: str, session_id: str) -> list[str]:
    sql = "SELECT id FROM user_turns WHERE user_id = ? AND session_id = ?"
    return [turn_id for (turn_id,) in tx.execute(sql, (user_id, session_id))]


def of_session(tx: Transaction, scope: Scope, session_id: str, wanted: Selection) -> list[Stored]:
    """A page of its turns, oldest first. The owner sees each message once."""
    once = "AND repeated = 0" if scope.as_owner else ""
    rest = f"session_id = ? AND said_at >= ? {once} ORDER BY said_at, ordinal LIMIT ? OFFSET ?"
    return select(tx, scope, rest, session_id, wanted.span[0], wanted.most, wanted.offset)


def position(
    tx: Transaction, user_id: str, session_id: str, turn_id: str, wanted: Selection
) -> int | None:
    """Where the owner's `of_session` has this turn or, if it is a repeat, the first record."""
    own = "FROM user_turns WHERE user_id = ? AND session_id = ? AND said_at >= ?"
    params = user_id, session_id, wanted.span[0]
    found = tx.execute(f"SELECT said_at, ordinal, body {own} AND id = ?", (*params, turn_id))
    if (turn := found.fetchone()) is None:
        return None
    before = f"{own} AND repeated = 0 AND (said_at, ordinal)"
    first = tx.execute(
        f"SELECT said_at, ordinal {before} <= (?, ?) AND body = ?"
        " ORDER BY said_at DESC, ordinal DESC LIMIT 1",
        (*params, *turn),
    ).fetchone()
    counted = tx.execute(f"SELECT COUNT(*) {before} < (?, ?)", (*params, *(first or turn[:2])))
    count: int = counted.fetchone()[0]
    return count


def latest(tx: Transaction, scope: Scope, session_id: str, count: int) -> list[Stored]:
    """Its last turns, oldest first."""
    rest = "session_id = ? ORDER BY said_at DESC, ordinal DESC LIMIT ?"
    return select(tx, scope, rest, session_id, count)[::-1]


def beside(tx: Transaction, user_id: str, turn: Turn, count: int) -> list[Stored]:
    """That many turns after this one in its session or, if negative, before it. Oldest first."""
    side, order = (">", "ASC") if count > 0 else ("<", "DESC")
    found = select(
        tx,
        owner(user_id),
        f"session_id = ? AND (said_at, ordinal) {side}"
        " (?, (SELECT ordinal FROM user_turns WHERE user_id = ? AND id = ?))"
        f" ORDER BY said_at {order}, ordinal {order} LIMIT ?",
        *(turn.session_id, clock.micros(turn.at), user_id, turn.id, abs(count)),
    )
    return found if count > 0 else found[::-1]


def everything(tx: Transaction, user_id: str) -> list[Stored]:
    return select(tx, owner(user_id), "1 = 1 ORDER BY ordinal")


def ranked(
    tx: Transaction, scope: Scope, hits: Iterable[tuple[str, float]], first: int
) -> Iterator[tuple[Stored, float]]:
    """The hits that the scope may read, fetched as they are needed, `first` of them at once."""
    for scores in map(dict, chunks(hits, first=first)):
        found = by_id(tx, scope, scores)
        for turn_id, score in scores.items():
            if turn_id in found and not (scope.as_owner and found[turn_id].repeated):
                yield found[turn_id], score


def by_id(tx: Transaction, scope: Scope, wanted: Iterable[str]) -> dict[str, Stored]:
    return {
        stored.turn.id: stored
        for some in chunks(wanted)
        for stored in select(tx, scope, f"id IN ({marks(some)})", *some)
    }


def select(tx: Transaction, scope: Scope, rest: str, *params: Any) -> list[Stored]:
    readable, own = scope.readable
    sql = f"SELECT {_COLUMNS} FROM user_turns WHERE {readable} AND {rest}"
    return [
        Stored(Turn(id_, session, who, text, clock.moment(at), agent or None), shown, bool(again))
        for id_, session, who, text, at, agent, shown, again in tx.execute(sql, (*own, *params))
    ]
