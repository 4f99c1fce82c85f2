"""The tables `user_turns` and `user_sessions`: what was said, session by session."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple, Self

from agent_memory import Index, Transaction, clock
from agent_memory.sql import chunks, for_rows, marks

from ..inputs import Selection
from ..results import Session, Turn
from . import additions, documents, profiles, recalls, withheld
from .documents import TurnDocuments
from .hits import fetched
from .scope import GENERAL, Scope, owner
from .withheld import Span

USER, ASSISTANT, TOOL = "user", "assistant", "tool"

_COLUMNS = "id, session_id, speaker, body, said_at, agent, shown, repeated, withheld, ordinal"
_LAST = "ORDER BY said_at DESC, ordinal DESC LIMIT ?"
_NO_TOOLS = f"speaker <> '{TOOL}'"


class Stored(NamedTuple):
    """A turn, with what only we need to know of it."""

    turn: Turn
    shown: str | None = None
    """What is left of its text, if any of it is withheld."""
    repeated: bool = False
    withheld: tuple[Span, ...] = ()
    ordinal: int = 0

    @property
    def place(self) -> tuple[datetime, int]:
        """Where it stands in the order of what was said."""
        return self.turn.at, self.ordinal

    @property
    def is_by_a_person(self) -> bool:
        return self.turn.speaker.lower() not in (TOOL, *documents.ASSISTANTS)

    def for_a_model(self) -> str:
        return (self.turn.text if self.shown is None else self.shown).strip()

    def has(self, cause: str) -> bool:
        return any(span.cause == cause for span in self.withheld)

    def less(self, spans: Iterable[Span] = (), *, lifting: str | None = None) -> Self:
        """With these spans withheld too, and with those of one cause shown again."""
        kept = sorted(span for span in {*self.withheld, *spans} if span.cause != lifting)
        return self._replace(withheld=tuple(kept), shown=withheld.left(self.turn.text, kept))


def add(
    tx: Transaction, index: Index, user_id: str, new: Sequence[tuple[Stored, TurnDocuments]]
) -> list[Stored]:
    """Store turns that are not here yet, in order. Returns them with their ordinals."""
    if not new:
        return []
    numbers = profiles.number_turns(tx, user_id, len(new))
    fresh = [each._replace(ordinal=n) for n, (each, _) in zip(numbers, new, strict=True)]
    rows, spans = [], []
    for stored in fresh:
        turn, said_at = stored.turn, clock.micros(stored.turn.at)
        own = turn.id, turn.session_id, turn.speaker, turn.text, said_at, turn.agent or GENERAL
        ours = stored.shown, int(stored.repeated), _encoded(stored), stored.ordinal
        rows.append((user_id, *own, *ours))
        counts = not stored.repeated and turn.speaker != TOOL
        spans.append((turn.session_id, int(counts), said_at, stored.ordinal))
    insert = f"INSERT INTO user_turns (user_id, {_COLUMNS}) VALUES {{}}"
    for_rows(tx, insert, f"({marks(rows[0])})", rows)
    indexed = [(x.turn, x.ordinal, texts) for x, (_, texts) in zip(fresh, new, strict=True)]
    documents.put_turns(tx, index, user_id, indexed)
    _extend_sessions(tx, user_id, spans)
    return fresh


def save_withheld(tx: Transaction, user_id: str, changed: Iterable[Stored]) -> None:
    if rows := [(each.shown, _encoded(each), user_id, each.turn.id) for each in changed]:
        sql = "UPDATE user_turns SET shown = ?, withheld = ? WHERE user_id = ? AND id = ?"
        tx.executemany(sql, rows)


def _encoded(stored: Stored) -> str | None:
    return json.dumps(stored.withheld) if stored.withheld else None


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
    documents.delete_turns(tx, index, user_id, turn_ids)
    additions.take_out(tx, user_id, records := [*map(additions.of_turn, turn_ids)])
    recalls.delete(tx, user_id, records)
    for some in chunks(turn_ids):
        sql = f"DELETE FROM user_turns WHERE user_id = ? AND id IN ({marks(some)})"
        tx.execute(sql, (user_id, *some))
    session = "WHERE user_id = ? AND session_id = ?"
    tx.execute(f"DELETE FROM user_sessions {session}", (user_id, session_id))
    tx.execute(
        "INSERT INTO user_sessions SELECT user_id, session_id,"
        f" SUM(CASE WHEN {_NO_TOOLS} THEN 1 - repeated ELSE 0 END), MIN(said_at),"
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
            f" WHERE {readable} AND {_NO_TOOLS} GROUP BY session_id"
            " ORDER BY MAX(said_at) DESC, MAX(ordinal) DESC"
        )
    rows = tx.execute(f"{sql} LIMIT ? OFFSET ?", (*params, wanted.most, wanted.offset)).fetchall()
    return [
        Session(session_id, count, clock.moment(first), clock.moment(last))
        for session_id, count, first, last in rows
    ]


def users_of(tx: Transaction, session_id: str) -> set[str]:
    rows = tx.execute("SELECT user_id FROM user_sessions WHERE session_id = ?", (session_id,))
    return {user_id for (user_id,) in rows}


def all_of(tx: Transaction, user_id: str, session_id: str) -> list[Stored]:
    return select(tx, owner(user_id), "session_id = ? ORDER BY said_at, ordinal", session_id)


def of_session(tx: Transaction, scope: Scope, session_id: str, wanted: Selection) -> list[Stored]:
    """A page of its turns, oldest first. The owner sees each message once."""
    once = "AND repeated = 0" if scope.as_owner else ""
    rest = f"session_id = ? AND said_at >= ? {once} {_speakers(wanted)}"
    page = "ORDER BY said_at, ordinal LIMIT ? OFFSET ?"
    return select(
        tx, scope, f"{rest} {page}", session_id, wanted.span[0], wanted.most, wanted.offset
    )


def _speakers(wanted: Selection) -> str:
    return "" if wanted.tools else f"AND {_NO_TOOLS}"


def latest(tx: Transaction, scope: Scope, session_id: str, count: int) -> list[Stored]:
    """Its last turns, oldest first."""
    rest = f"session_id = ? {_LAST}"
    return select(tx, scope, rest, session_id, count)[::-1]


def before(
    tx: Transaction, user_id: str, turn: Turn, count: int, *, withheld: bool
) -> list[Stored]:
    """The last turns up to this one's time: those that are no tool's, or those partly withheld."""
    wanted = "withheld IS NOT NULL" if withheld else _NO_TOOLS
    rest = f"session_id = ? AND said_at <= ? AND {wanted} {_LAST}"
    return select(tx, owner(user_id), rest, turn.session_id, clock.micros(turn.at), count)[::-1]


def since(tx: Transaction, user_id: str, ordinal: int) -> list[Stored]:
    """The turns from that ordinal on."""
    sessions = "SELECT session_id FROM user_sessions WHERE user_id = ? AND last_ordinal >= ?"
    rest = f"session_id IN ({sessions}) AND ordinal >= ?"
    return select(tx, owner(user_id), rest, user_id, ordinal, ordinal)


def withheld_for(tx: Transaction, user_id: str, cause: str) -> list[Stored]:
    # A `%` or `_` in the cause only finds too many, and `!` keeps a backslash from being special.
    pattern = f"%{json.dumps(cause)}%".replace("!", "!!")
    rest = "withheld IS NOT NULL AND withheld LIKE ? ESCAPE '!' ORDER BY said_at, ordinal"
    return [each for each in select(tx, owner(user_id), rest, pattern) if each.has(cause)]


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
    found = fetched(hits, partial(by_id, tx, scope), first)
    return ((stored, score) for stored, score in found if not (scope.as_owner and stored.repeated))


def by_id(tx: Transaction, scope: Scope, wanted: Iterable[str]) -> dict[str, Stored]:
    return {
        stored.turn.id: stored
        for some in chunks(wanted)
        for stored in select(tx, scope, f"id IN ({marks(some)})", *some)
    }


def for_a_model(tx: Transaction, user_id: str, wanted: Iterable[str]) -> dict[str, str]:
    """`Stored.for_a_model` of each of these turns, with nothing else read."""
    sql = "SELECT id, COALESCE(shown, body) FROM user_turns WHERE user_id = ? AND id IN"
    return {
        turn_id: text.strip()
        for some in chunks(wanted)
        for turn_id, text in tx.execute(f"{sql} ({marks(some)})", (user_id, *some))
    }


def select(tx: Transaction, scope: Scope, rest: str, *params: Any) -> list[Stored]:
    readable, own = scope.readable
    sql = f"SELECT {_COLUMNS} FROM user_turns WHERE {readable} AND {rest}"
    return [_stored(*row) for row in tx.execute(sql, (*own, *params))]


def _stored(*row: Any) -> Stored:
    turn_id, session_id, speaker, text, at, agent, shown, repeated, spans, ordinal = row
    turn = Turn(turn_id, session_id, speaker, text, clock.moment(at), agent or None)
    listed = tuple(map(Span._make, json.loads(spans))) if spans else ()
    return Stored(turn, shown, bool(repeated), listed, ordinal)
