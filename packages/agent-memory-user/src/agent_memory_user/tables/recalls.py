"""The table `user_recalls`: the records that the tool `recall` gave to each thread."""

from collections import defaultdict
from collections.abc import Iterable

from agent_memory import Transaction
from agent_memory.sql import chunks, for_rows, marks


def add(tx: Transaction, user_id: str, given: Iterable[tuple[str, str]]) -> None:
    """Each is a record, as additions name it, and a session."""
    sql = "INSERT INTO user_recalls VALUES {} ON CONFLICT DO NOTHING"
    for_rows(tx, sql, "(?, ?, ?)", [(user_id, *each) for each in sorted(set(given))])


def everything(tx: Transaction, user_id: str) -> list[tuple[str, str]]:
    sql = "SELECT record, session_id FROM user_recalls WHERE user_id = ?"
    return sorted((record, session_id) for record, session_id in tx.execute(sql, (user_id,)))


def given_to(
    tx: Transaction, user_id: str, records: Iterable[str], *, or_added: bool = False
) -> dict[str, set[str]]:
    """The sessions that recalled each record. With `or_added`, also those that were sent it."""
    found = defaultdict(set)
    for some in chunks(records):
        named = f"record IN ({marks(some)})"
        sql = f"SELECT record, session_id FROM user_recalls WHERE user_id = ? AND {named}"
        rows = tx.execute(sql, (user_id, *some)).fetchall()
        if or_added:
            rows += tx.execute(
                "SELECT record, (SELECT session_id FROM user_additions a"
                " WHERE a.user_id = q.user_id AND a.id = q.addition_id)"
                f" FROM user_quotes q WHERE owner_id = ? AND user_id = owner_id AND {named}",
                (user_id, *some),
            ).fetchall()
        for record, session_id in rows:
            found[record].add(session_id)
    return found


def delete(tx: Transaction, user_id: str, records: Iterable[str]) -> None:
    for some in chunks(records):
        sql = f"DELETE FROM user_recalls WHERE user_id = ? AND record IN ({marks(some)})"
        tx.execute(sql, (user_id, *some))
