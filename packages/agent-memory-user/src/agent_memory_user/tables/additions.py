"""The tables `user_additions` and `user_quotes`: what was added to each request.

An addition is sent again, at the same place, with every later request of its thread. So it never
changes, except that a line leaves it when the record that it shows is deleted.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from agent_memory import Transaction
from agent_memory.sql import chunks, for_rows, marks

SUMMARY = "summary"
NAME = "profile:Name"
OTHER_PLUGINS = "plugins"
"""We cannot tell what another plugin's line was made from, so they all count as one record."""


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


def text_of(lines: Sequence[Line]) -> str:
    return "\n".join(line.text for line in lines) if any(line.record for line in lines) else ""


class Addition(NamedTuple):
    """What one message of the user's brought into a request."""

    id: str
    session_id: str
    place: str
    """Stands for the human messages up to this one, and for the options of the middleware."""
    parent: str | None
    """The addition before it. The first has none, and only the first has a `system`."""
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
    block: list[Line]


_COLUMNS = ", ".join([*Addition._fields[:-2], "lines"])


def add(tx: Transaction, user_id: str, addition: Addition) -> Addition:
    """Store it and return it or, if one with its id is there already, return that."""
    row = (user_id, *addition[:-3], to_json(addition.turn_ids).decode(), _encoded(addition))
    sql = f"INSERT INTO user_additions (user_id, {_COLUMNS}) VALUES ({marks(row)})"
    if not tx.execute(f"{sql} ON CONFLICT DO NOTHING", row).rowcount:
        return by_id(tx, user_id, [addition.id])[addition.id]
    sql = "INSERT INTO user_quotes VALUES {} ON CONFLICT DO NOTHING"
    for_rows(tx, sql, "(?, ?, ?, ?)", _quotes(user_id, addition))
    return addition


def _encoded(addition: Addition) -> str:
    return to_json([addition.system, addition.block]).decode()


def _quotes(user_id: str, addition: Addition) -> list[tuple[str, str, str, str]]:
    lines = [*addition.system, *addition.block]
    quoted = {(line.owner or user_id, line.record) for line in lines if line.record}
    return [(owner, record, user_id, addition.id) for owner, record in sorted(quoted)]


def answered(tx: Transaction, user_id: str, addition: Addition) -> None:
    """Store its `reply` and `turn_ids`."""
    tx.execute(
        "UPDATE user_additions SET reply = ?, turn_ids = ? WHERE user_id = ? AND id = ?",
        (addition.reply, to_json(addition.turn_ids).decode(), user_id, addition.id),
    )


def select(tx: Transaction, user_id: str, rest: str, *params: Any) -> list[Addition]:
    sql = f"SELECT {_COLUMNS} FROM user_additions WHERE user_id = ? AND {rest}"
    return [_addition(row) for row in tx.execute(sql, (user_id, *params)).fetchall()]


def _addition(row: Any) -> Addition:
    system, block = (list(map(Line._make, lines)) for lines in from_json(row[-1]))
    return Addition._make((*row[:-2], from_json(row[-2]), system, block))


def by_id(tx: Transaction, user_id: str, wanted: Iterable[str]) -> dict[str, Addition]:
    return {
        addition.id: addition
        for some in chunks(wanted)
        for addition in select(tx, user_id, f"id IN ({marks(some)})", *some)
    }


def of_message(
    tx: Transaction, user_id: str, session_id: str, message: str, seed: str = ""
) -> Addition | None:
    """The latest for this message, of those whose place begins with `seed`."""
    found = select(tx, user_id, "session_id = ? AND message = ?", session_id, message)
    ours = [addition for addition in found if addition.place.startswith(seed)]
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
        rows = []
        for old in by_id(tx, user_id, records).values():
            system, block = (
                [
                    line
                    for line in lines
                    if line.owner != whose or line.record not in records[old.id]
                ]
                for lines in (old.system, old.block)
            )
            rows.append((_encoded(old._replace(system=system, block=block)), user_id, old.id))
        tx.executemany("UPDATE user_additions SET lines = ? WHERE user_id = ? AND id = ?", rows)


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
