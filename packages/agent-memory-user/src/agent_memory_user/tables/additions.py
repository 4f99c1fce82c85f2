"""The tables `user_additions` and `user_quotes`: what was added to each request.

An addition is sent again, at the same place, with every later request of its thread. So it never
changes, except that a line leaves it when the record that it shows is deleted.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from agent_memory import Transaction
from agent_memory.sql import chunks, for_rows, marks

SUMMARY = "summary"
NAME = "profile:Name"
OTHER_PLUGINS = "plugins"
"""We cannot tell what another plugin's line was made from, so they all count as one record."""

REWRITTEN = "rewritten"
"""What another plugin's wrapper made of our lines, which then stand beside it with no text."""


BY_TEXT = "~"
"""How an addition's `message` begins if it stands for the text of a message that had no id."""


def of_memory(memory_id: str) -> str:
    return f"memory:{memory_id}"


def of_turn(turn_id: str) -> str:
    return f"turn:{turn_id}"


def of_profile(name: str) -> str:
    return f"profile:{name}"


def of_preference(name: str) -> str:
    return f"preference:{name}"


def fingerprint(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


class Line(NamedTuple):
    """One line of a prompt. One with no `record` is a heading, or another word of our own."""

    text: str
    record: str | None = None
    state: str = ""
    """The fingerprint of the record when it was shown, or the name of another plugin.

    Empty if the line says that the record has ended.
    """
    owner: str | None = None
    """Whose record it is, if not the user's."""
    score: float | None = None


_REMOVED = Line("", state="removed")
_HAS_REMOVED = f"%{to_json(_REMOVED).decode()}%"

_as_line = partial(tuple.__new__, Line)
"""A stored line has every field. Each turn reads hundreds, and `Line(*fields)` is slow."""


def text_of(lines: Sequence[Line]) -> str:
    if not any(line.record and line.text for line in lines):
        return ""
    return "\n".join([line.text for line in lines if line.text or line.record == OTHER_PLUGINS])


def without(
    lines: Sequence[Line], is_gone: Callable[[Line], bool], *, marked: bool = True
) -> list[Line]:
    kept = [line for line in lines if not is_gone(line)]
    if len(kept) == len(lines):
        return kept
    if any(line.record == REWRITTEN for line in kept):
        kept = []
    return [*kept, _REMOVED] if marked and _REMOVED not in kept else kept


class Addition(NamedTuple):
    """What one message of the user's brought into a request."""

    id: str
    session_id: str
    place: str
    """Stands for the human messages up to this one, and for the options of the middleware."""
    parent: str | None
    """The addition before it. The first has none."""
    message: str
    """Stands for the message."""
    basis: str
    """Stands for all that had been added, this included, when the model answered."""
    thinking_from: int
    """How many messages followed this one then. Their thinking was done without this addition."""
    created_at: int
    reply: str | None
    """Stands for the answer, which tells apart two conversations that began alike."""
    turn_id: str | None
    """The recorded message."""
    turn_ids: list[str]
    """Every turn that was recorded with it, replies too."""
    system: list[Line]
    """What format 2 put in the system prompt. It is kept for the inspector, and never sent."""
    block: list[Line]
    origin: str | None = None
    """Where in its graph the message was answered, as JSON."""

    @property
    def lost_lines(self) -> bool:
        return _REMOVED in self.block or _REMOVED in self.system

    @property
    def header(self) -> "Header":
        return Header._make([getattr(self, name) for name in Header._fields])


class Header(NamedTuple):
    """What identifies an addition. It is far quicker to read than the lines."""

    id: str
    session_id: str
    place: str
    message: str
    basis: str
    created_at: int
    reply: str | None
    turn_id: str | None
    origin: str | None
    turn_ids: list[str]


_COLUMNS = ", ".join([*Addition._fields[:-3], "lines", "origin"])
_HEADER = ", ".join(Header._fields)


def add(tx: Transaction, user_id: str, addition: Addition) -> Addition:
    """Store it and return it or, if one with its id is there already, return that."""
    turn_ids = to_json(addition.turn_ids).decode()
    row = (user_id, *addition[:-4], turn_ids, _encoded(addition), addition.origin)
    sql = f"INSERT INTO user_additions (user_id, {_COLUMNS}) VALUES ({marks(row)})"
    if not tx.execute(f"{sql} ON CONFLICT DO NOTHING", row).rowcount:
        return by_id(tx, user_id, [addition.id])[addition.id]
    sql = "INSERT INTO user_quotes VALUES {} ON CONFLICT DO NOTHING"
    for_rows(tx, sql, "(?, ?, ?, ?)", _quotes(user_id, addition))
    return addition


def _encoded(addition: Addition) -> str:
    # A plain tuple is written several times as fast as a named one.
    return to_json([[*map(tuple, lines)] for lines in (addition.system, addition.block)]).decode()


def _quotes(user_id: str, addition: Addition) -> list[tuple[str, str, str, str]]:
    lines = [*addition.system, *addition.block]
    quoted = {(line.owner or user_id, line.record) for line in lines if line.record}
    return [(owner, record, user_id, addition.id) for owner, record in sorted(quoted)]


def save_turns(tx: Transaction, user_id: str, addition: Header) -> None:
    """Store its `reply`, `turn_id` and `turn_ids`."""
    turn_ids = to_json(addition.turn_ids).decode()
    tx.execute(
        "UPDATE user_additions SET reply = ?, turn_id = ?, turn_ids = ?"
        " WHERE user_id = ? AND id = ?",
        (addition.reply, addition.turn_id, turn_ids, user_id, addition.id),
    )


def select(tx: Transaction, user_id: str, rest: str, *params: Any) -> list[Addition]:
    sql = f"SELECT {_COLUMNS} FROM user_additions WHERE user_id = ? AND {rest}"
    return [_addition(row) for row in tx.execute(sql, (user_id, *params)).fetchall()]


def _headers(tx: Transaction, user_id: str, rest: str, *params: Any) -> list[Header]:
    sql = f"SELECT {_HEADER} FROM user_additions WHERE user_id = ? AND {rest}"
    rows = tx.execute(sql, (user_id, *params)).fetchall()
    return [Header._make((*plain, from_json(turn_ids))) for *plain, turn_ids in rows]


def header(tx: Transaction, user_id: str, addition_id: str) -> Header | None:
    return next(iter(_headers(tx, user_id, "id = ?", addition_id)), None)


def _addition(row: Any) -> Addition:
    *plain, turn_ids, lines, origin = row
    system, block = (list(map(_as_line, part)) for part in from_json(lines, cache_strings=False))
    return Addition._make((*plain, from_json(turn_ids), system, block, origin))


def chain(tx: Transaction, user_id: str, last: str) -> list[Addition]:
    """All that a request held which ended in this addition, first to last."""
    found = select(
        tx,
        user_id,
        "id IN (WITH RECURSIVE earlier (id) AS (SELECT CAST(? AS TEXT) UNION SELECT"
        " (SELECT parent FROM user_additions a WHERE a.user_id = ? AND a.id = earlier.id)"
        " FROM earlier) SELECT id FROM earlier)",
        *(last, user_id),
    )
    unused, held = {addition.id: addition for addition in found}, []
    wanted: str | None = last
    while wanted is not None:
        if wanted not in unused:
            return []  # Its start has expired.
        held.append(unused.pop(wanted))
        wanted = held[-1].parent
    return held[::-1]


def at_places(tx: Transaction, user_id: str, places: Sequence[str]) -> dict[str, list[Header]]:
    """A place has several after a fork."""
    found = defaultdict(list)
    for each in _headers(tx, user_id, f"place IN ({marks(places)})", *places):
        found[each.place].append(each)
    return found


def latest(tx: Transaction, user_id: str, session_id: str, start: str) -> Header | None:
    """The newest of a session, of those whose place begins with `start`."""
    rest = "session_id = ? AND SUBSTR(place, 1, ?) = ? ORDER BY created_at DESC LIMIT 1"
    return next(iter(_headers(tx, user_id, rest, session_id, len(start), start)), None)


def any_lost_lines(tx: Transaction, user_id: str, session_id: str) -> bool:
    # With a parameter for the pattern, SQLite would prepare the statement anew each time.
    sql = "SELECT 1 FROM user_additions WHERE session_id = ? AND user_id = ? AND lines LIKE"
    return bool(tx.execute(f"{sql} '{_HAS_REMOVED}' LIMIT 1", (session_id, user_id)).fetchall())


def with_origin(tx: Transaction, user_id: str, session_id: str) -> list[Header]:
    """The last of a session that have a turn and an origin, newest first."""
    rest = "session_id = ? AND origin IS NOT NULL AND turn_id IS NOT NULL"
    return _headers(tx, user_id, f"{rest} ORDER BY created_at DESC LIMIT 200", session_id)


def unanswer_first(tx: Transaction, session_id: str) -> None:
    """After a rollback, so that a new first message is known to replace the old one."""
    sql = "UPDATE user_additions SET reply = NULL WHERE session_id = ? AND parent IS NULL"
    tx.execute(sql, (session_id,))


def turns_of(
    tx: Transaction, user_id: str, session_id: str, messages: Iterable[str]
) -> dict[str, str]:
    """The turns that were recorded for these messages, each with its message."""
    return {
        turn_id: message
        for some in chunks(messages)
        for turn_id, message in tx.execute(
            "SELECT turn_id, message FROM user_additions WHERE user_id = ? AND session_id = ?"
            f" AND turn_id IS NOT NULL AND message IN ({marks(some)})",
            (user_id, session_id, *some),
        )
    }


def by_id(tx: Transaction, user_id: str, wanted: Iterable[str]) -> dict[str, Addition]:
    return {
        addition.id: addition
        for some in chunks(wanted)
        for addition in select(tx, user_id, f"id IN ({marks(some)})", *some)
    }


def of_message(
    tx: Transaction, user_id: str, session_id: str, message: str, start: str = ""
) -> Header | None:
    """The latest for this message, of those whose place begins with `start`."""
    found = _headers(tx, user_id, "session_id = ? AND message = ?", session_id, message)
    ours = [addition for addition in found if addition.place.startswith(start)]
    return max(ours, key=lambda addition: addition.created_at, default=None)


def of_turns(
    tx: Transaction, user_id: str, session_id: str, turn_ids: Iterable[str]
) -> dict[str, list[Addition]]:
    """For each of the user's turns, what every agent was last sent with it."""
    found: dict[str, list[Addition]] = defaultdict(list)
    for some in chunks(turn_ids):
        own = select(
            tx, user_id, f"session_id = ? AND turn_id IN ({marks(some)})", session_id, *some
        )
        turn_of = {each.message: each.turn_id for each in own if each.message[:1] != BY_TEXT}
        if names := list(turn_of):
            same = f"session_id = ? AND message IN ({marks(names)})"
            own += select(tx, user_id, same, session_id, *names)
        latest = {
            (turn_of.get(each.message) or each.turn_id or "", each.place): each
            for each in sorted(own, key=lambda each: each.created_at)
        }
        for (turn_id, _), each in latest.items():
            found[turn_id].append(each)
    return found


def senders(tx: Transaction, session_id: str, message: str) -> list[str]:
    """The users whose runs have sent this message to a model, the first first."""
    rows = tx.execute(
        "SELECT user_id FROM user_additions WHERE session_id = ? AND message = ?"
        " ORDER BY created_at",
        (session_id, message),
    )
    return [user_id for (user_id,) in rows]


def users_of(tx: Transaction, session_id: str) -> set[str]:
    sql = "SELECT DISTINCT user_id FROM user_additions WHERE session_id = ?"
    return {user_id for (user_id,) in tx.execute(sql, (session_id,))}


def take_out(tx: Transaction, owner_id: str, records: Iterable[str]) -> None:
    """Remove the lines that show these records from every addition, whoever's it is."""
    for some in chunks(records):
        where = f"user_quotes WHERE owner_id = ? AND record IN ({marks(some)})"
        _take_out(tx, owner_id, where, (owner_id, *some))


def take_out_all(tx: Transaction, owner_id: str) -> None:
    """Remove what others were shown of this user's records, as of a company's shared memory."""
    _take_out(tx, owner_id, "user_quotes WHERE owner_id = ? AND user_id <> ?", (owner_id,) * 2)


def _take_out(tx: Transaction, owner_id: str, where: str, params: Sequence[str]) -> None:
    quotes = tx.execute(f"SELECT user_id, addition_id, record FROM {where}", params).fetchall()
    if not quotes:
        return
    tx.execute(f"DELETE FROM {where}", params)
    gone: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for user_id, addition_id, record in quotes:
        gone[user_id][addition_id].add(record)
    for user_id, records in gone.items():
        whose = None if user_id == owner_id else owner_id
        found = by_id(tx, user_id, records).values()
        rows = [(_encoded(_less(old, whose, records[old.id])), user_id, old.id) for old in found]
        tx.executemany("UPDATE user_additions SET lines = ? WHERE user_id = ? AND id = ?", rows)


def _less(addition: Addition, whose: str | None, records: set[str]) -> Addition:
    system, block = (
        without(lines, lambda line: line.owner == whose and line.record in records)
        for lines in (addition.system, addition.block)
    )
    return addition._replace(system=system, block=block)


def delete(tx: Transaction, user_id: str, additions: Sequence[Addition]) -> int:
    tx.executemany(
        "DELETE FROM user_quotes"
        " WHERE owner_id = ? AND record = ? AND user_id = ? AND addition_id = ?",
        [quote for addition in additions for quote in _quotes(user_id, addition)],
    )
    tx.executemany(
        "DELETE FROM user_additions WHERE user_id = ? AND id = ?",
        [(user_id, addition.id) for addition in additions],
    )
    return len(additions)
