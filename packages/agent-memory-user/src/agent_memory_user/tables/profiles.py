"""The table `user_profiles`: one row for each user, made by the first write that needs it."""

import json
from collections.abc import Mapping
from typing import Any

from agent_memory import Transaction, clock
from agent_memory.limits import json_text
from agent_memory.sql import marks

from .. import preferences
from ..limits import MAX_JSON_BYTES
from ..results import Profile


def load(tx: Transaction, user_id: str) -> Profile | None:
    row = tx.execute(
        "SELECT created_at, name, context, summary, interaction_count, last_interaction"
        " FROM user_profiles WHERE user_id = ?",
        (user_id,),
    ).fetchone()
    return None if row is None else _profile(user_id, row)


def save(tx: Transaction, user_id: str, **columns: Any) -> Profile:
    """Set these columns, and return the profile."""
    if "context" in columns:
        columns["context"] = json_text(columns["context"], "The context", MAX_JSON_BYTES)
    row = {"user_id": user_id, "created_at": clock.now_micros(), **columns}
    updates = ", ".join(f"{name} = excluded.{name}" for name in columns or ["user_id"])
    saved = tx.execute(
        f"INSERT INTO user_profiles ({', '.join(row)}) VALUES ({marks(row)})"
        f" ON CONFLICT (user_id) DO UPDATE SET {updates}"
        " RETURNING created_at, name, context, summary, interaction_count, last_interaction",
        list(row.values()),
    ).fetchall()
    return _profile(user_id, saved[0])


def _profile(user_id: str, row: Any) -> Profile:
    created, name, context, summary, count, last = row
    return Profile(
        user_id,
        clock.moment(created),
        name,
        json.loads(context),
        summary,
        count,
        clock.moment(last),
    )


def count_interaction(tx: Transaction, user_id: str) -> None:
    now = clock.now_micros()
    tx.execute(
        "INSERT INTO user_profiles (user_id, created_at, interaction_count, last_interaction)"
        " VALUES (?, ?, 1, ?) ON CONFLICT (user_id) DO UPDATE SET"
        " interaction_count = user_profiles.interaction_count + 1,"
        " last_interaction = excluded.last_interaction",
        (user_id, now, now),
    )


def number_turns(tx: Transaction, user_id: str, count: int) -> range:
    """The next `count` numbers in the order of this user's turns."""
    [(total,)] = tx.execute(
        "INSERT INTO user_profiles (user_id, created_at, turn_count) VALUES (?, ?, ?)"
        " ON CONFLICT (user_id) DO UPDATE SET"
        " turn_count = user_profiles.turn_count + excluded.turn_count RETURNING turn_count",
        (user_id, clock.now_micros(), count),
    ).fetchall()
    return range(total - count, total)


def turn_count(tx: Transaction, user_id: str) -> int:
    """The ordinal that the user's next turn will get."""
    sql = "SELECT turn_count FROM user_profiles WHERE user_id = ?"
    return row[0] if (row := tx.execute(sql, (user_id,)).fetchone()) else 0


def settings(tx: Transaction, user_id: str) -> dict[str, Any]:
    """What a memory may have set: the user's own preferences, and `name`."""
    profile = load(tx, user_id)
    return own_preferences(tx, user_id) | {"name": profile and profile.name}


def change_settings(tx: Transaction, user_id: str, updates: Mapping[str, Any]) -> None:
    """`None` unsets one."""
    if "name" in updates:
        save(tx, user_id, name=updates["name"])
    if others := {name: value for name, value in updates.items() if name != "name"}:
        change_preferences(tx, user_id, others)


def own_preferences(tx: Transaction, user_id: str) -> dict[str, Any]:
    """Those that the user set, as opposed to defaults."""
    row = tx.execute(
        "SELECT preferences FROM user_profiles WHERE user_id = ?", (user_id,)
    ).fetchone()
    return {} if row is None else json.loads(row[0])


def change_preferences(tx: Transaction, user_id: str, updates: Mapping[str, Any]) -> None:
    own = preferences.changed(own_preferences(tx, user_id), updates)
    save(tx, user_id, preferences=json_text(own, "The whole of the preferences", MAX_JSON_BYTES))
