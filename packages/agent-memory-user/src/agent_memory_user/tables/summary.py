"""The running summary, as far as the extractor keeps it. One that the application set stays.

The column `learned_summary` has the fingerprint of the last one that the extractor wrote.
"""

from agent_memory import Transaction

from . import additions, profiles


def learned(tx: Transaction, user_id: str) -> str | None:
    """The summary, or `None` if it is the application's."""
    text, mark = stored(tx, user_id)
    return text if not text or additions.fingerprint(text) == mark else None


def stored(tx: Transaction, user_id: str) -> tuple[str, str]:
    sql = "SELECT summary, learned_summary FROM user_profiles WHERE user_id = ?"
    text, mark = tx.execute(sql, (user_id,)).fetchone() or ("", "")
    return text, mark


def learn(tx: Transaction, user_id: str, text: str) -> None:
    if learned(tx, user_id) is not None:
        profiles.save(tx, user_id, summary=text, learned_summary=additions.fingerprint(text))


def cut(tx: Transaction, user_id: str, kept: str = "") -> None:
    """Keep only this much of the extractor's summary, and take it out of every prompt."""
    text, mark = stored(tx, user_id)
    if mark:
        if additions.fingerprint(text) != mark:
            profiles.save(tx, user_id, learned_summary="")
        else:
            mark = additions.fingerprint(kept) if kept else ""
            profiles.save(tx, user_id, summary=kept, learned_summary=mark)
        additions.take_out(tx, user_id, [additions.SUMMARY])
