"""This plugin's part of a user's export, out and in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import Field

from agent_memory import Text, Transaction, clock

from .. import ids, sessions
from ..inputs import Background, Count, Input, Moment, Name, NewMemory, NewTurn, Prose, Values
from ..memories import add
from ..memories import table as memories
from ..memories.add import Added
from ..profiles import preferences
from ..profiles import table as profiles
from ..service import UserMemoryService


class NewProfile(Input):
    created_at: Moment | None = None
    name: Name | None = None
    context: Background = Field(default_factory=dict)
    summary: Prose = ""
    interaction_count: Count = 0
    last_interaction: Moment | None = None


class Bundle(Input):
    """All that an import brings. No record names a user, so none can reach another's data."""

    profile: NewProfile | None = None
    preferences: Values = Field(default_factory=dict)
    memories: list[NewMemory] = Field(default_factory=list, fail_fast=True)
    turns: list[NewTurn] = Field(default_factory=list, fail_fast=True)


@dataclass(frozen=True)
class Imported:
    memories: list[Added]
    turns: int


def export(tx: Transaction, service: UserMemoryService, user_id: str) -> dict[str, Any] | None:
    profile = profiles.load(tx, user_id)
    entries = service.accesses.seen(user_id, memories.everything(tx, user_id))
    if not profile and not entries:
        return None
    return {
        "profile": profile and _plain(profile, NewProfile.model_fields),
        "preferences": profiles.own_preferences(tx, user_id),
        "memories": [_plain(entry, NewMemory.model_fields) for entry in entries],
        "turns": [_plain(turn, NewTurn.model_fields) for turn in sessions.everything(tx, user_id)],
    }


def _plain(record: object, fields: Iterable[str]) -> dict[str, Any]:
    values = {name: getattr(record, name) for name in fields}
    return values | {name: v.isoformat() for name, v in values.items() if isinstance(v, datetime)}


def searchable(bundle: Bundle) -> list[str]:
    """The texts that `store` needs prepared."""
    return [*map(add.searchable, bundle.memories), *map(sessions.searchable, bundle.turns)]


def store(
    tx: Transaction, service: UserMemoryService, user_id: str, bundle: Bundle, texts: Sequence[Text]
) -> Imported:
    """Add what the user lacks. Where the user has a value already, it stays."""
    if bundle.profile:
        _fill_profile(tx, user_id, bundle.profile)
    if given := preferences.changes(bundle.preferences):
        profiles.change_preferences(tx, user_id, given | profiles.own_preferences(tx, user_id))
    added = []
    # In the order in which they were said, whatever the order of the file.
    now = clock.now()
    for new, text in sorted(
        zip(bundle.memories, texts, strict=False), key=lambda pair: pair[0].created_at or now
    ):
        if free_id := _free_id(tx, user_id, new):
            placed = new.model_copy(update={"id": free_id})
            added.append(add.add(tx, service.memory_index, user_id, placed, text))
    said = [_identified(turn, place) for place, turn in enumerate(bundle.turns)]
    turn_texts = texts[len(bundle.memories) :]
    turn_ids = sessions.add(tx, service.turn_index, user_id, said, turn_texts)
    return Imported(added, sum(map(bool, turn_ids)))


def _identified(turn: NewTurn, place: int) -> NewTurn:
    """With an id, so that a second import knows it. Its place tells it from an equal turn."""
    if turn.id:
        return turn
    derived = ids.derived(place, turn.session_id, turn.speaker, turn.text, clock.micros(turn.at))
    return turn.model_copy(update={"id": derived})


def _free_id(tx: Transaction, user_id: str, new: NewMemory) -> str | None:
    """The id to store it under, or `None` if it has been imported before.

    Two files may both count from 1, so a taken id gives way to one made from the record.
    """
    derived = ids.derived(new.id, new.key, new.content, clock.micros(new.created_at))
    for candidate in filter(None, (new.id, derived)):
        holder = memories.get(tx, user_id, candidate)
        if holder is None:
            return candidate
        if holder.content == new.content:
            return None
    return ids.new()


def _fill_profile(tx: Transaction, user_id: str, new: NewProfile) -> None:
    old = profiles.save(tx, user_id)
    interactions = filter(None, (old.last_interaction, new.last_interaction))
    profiles.save(
        tx,
        user_id,
        created_at=clock.micros(min(old.created_at, new.created_at or old.created_at)),
        name=old.name or new.name,
        context=old.context or new.context,
        summary=old.summary or new.summary,
        interaction_count=max(old.interaction_count, new.interaction_count),
        last_interaction=clock.micros(max(interactions, default=None)),
    )
