"""This plugin's part of a user's export, out and in."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import Field, FiniteFloat
from pydantic_core import to_jsonable_python

from agent_memory import Event, Text, Transaction, clock

from .. import ids, preferences
from ..forgetting import withholding
from ..inputs import Background, Count, Id, Input, Moment, Name, NewMemory, NewTurn, Prose, Values
from ..memories import add
from ..memories.add import Added
from ..prompt.news import still_stored
from ..results import Source
from ..service import UserMemoryService
from ..tables import additions, memories, profiles, queue, sources, summary
from ..tables import turns as sessions
from ..tables.additions import Addition, Line
from ..tables.scope import owner

_OPTIONAL = {"agent", "source", "said_in", "stands_alone", "version_of", "corrected"}
_OPTIONAL |= {"shown", "repeated"}


class NewProfile(Input):
    created_at: Moment | None = None
    name: Name | None = None
    context: Background = Field(default_factory=dict)
    summary: Prose = ""
    interaction_count: Count = 0
    last_interaction: Moment | None = None


class NewAddition(Input):
    id: Id
    session_id: Id
    place: Id
    parent: Id | None
    message: Name
    basis: Name
    thinking_from: Count
    created_at: Count
    reply: Name | None
    turn_id: Id | None
    turn_ids: list[Id]
    system: list[tuple[Prose, Id | None, Name, None, FiniteFloat | None]]
    block: list[tuple[Prose, Id | None, Name, None, FiniteFloat | None]]

    def stored(self) -> Addition:
        lines: dict[str, Any] = {
            part: [Line(*line) for line in getattr(self, part)] for part in ("system", "block")
        }
        return Addition(**vars(self) | lines)


class Extraction(Input):
    """How far the extractor has got."""

    waiting: list[Id] = Field(default_factory=list, fail_fast=True)
    read: list[Id] = Field(default_factory=list, fail_fast=True)
    summary: Name = ""
    """The fingerprint of the last summary that it wrote."""


class Bundle(Input):
    """All that an import brings. No record names a user, so none can reach another's data."""

    profile: NewProfile | None = None
    preferences: Values = Field(default_factory=dict)
    memories: list[NewMemory] = Field(default_factory=list, fail_fast=True)
    turns: list[NewTurn] = Field(default_factory=list, fail_fast=True)
    additions: list[NewAddition] = Field(default_factory=list, fail_fast=True)
    extraction: Extraction | None = None


@dataclass(frozen=True)
class Imported:
    memories: list[Added]
    turns: int


def export(tx: Transaction, service: UserMemoryService, user_id: str) -> dict[str, Any] | None:
    profile = profiles.load(tx, user_id)
    entries = service.accesses.seen(user_id, memories.everything(tx, user_id))
    added = additions.select(tx, user_id, "1 = 1 ORDER BY created_at, id")
    if not (profile or entries or added):
        return None
    said_in, links = sources.everything(tx, user_id), _links(tx, user_id)
    return {
        "profile": profile and _plain(NewProfile, vars(profile)),
        "preferences": profiles.own_preferences(tx, user_id),
        "memories": [
            _plain(NewMemory, vars(entry) | links[entry.id] | {"said_in": said_in[entry.id]})
            for entry in entries
        ],
        "turns": [
            _plain(NewTurn, vars(stored.turn) | stored._asdict())
            for stored in sessions.everything(tx, user_id)
        ],
        **_extraction(tx, user_id),
    } | ({"additions": [_exported(each) for each in added]} if added else {})


def _extraction(tx: Transaction, user_id: str) -> dict[str, Any]:
    state = {
        "waiting": list(queue.waiting(tx, user_id)),
        "read": queue.extracted(tx, user_id),
        "summary": summary.stored(tx, user_id)[1],
    }
    return {"extraction": state} if any(state.values()) else {}


def _links(tx: Transaction, user_id: str) -> dict[str, dict[str, Any]]:
    rows = tx.execute(
        "SELECT id, stands_alone, source_session, version_of, corrected FROM user_memories"
        " WHERE user_id = ?",
        (user_id,),
    )
    return {
        id_: {
            "stands_alone": None if bool(alone) == (session is None) else bool(alone),
            "version_of": version_of,
            "corrected": bool(corrected),
        }
        for id_, alone, session, version_of, corrected in rows
    }


def _plain(model: type[Input], values: dict[str, Any]) -> dict[str, Any]:
    """A field that the first format lacked is there only when it says something."""
    plain = {}
    for name, field in model.model_fields.items():
        if name not in values:
            continue
        value = values[name]
        if name not in _OPTIONAL or value != field.get_default(call_default_factory=True):
            is_time = isinstance(value, datetime)
            plain[name] = value.isoformat() if is_time else to_jsonable_python(value)
    return plain


def _exported(addition: Addition) -> dict[str, Any]:
    """Without the lines from shared memory, which are another's data."""
    own = {
        part: [list(line) for line in getattr(addition, part) if line.owner is None]
        for part in ("system", "block")
    }
    return addition._asdict() | own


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
    said = [_identified(turn, place) for place, turn in enumerate(bundle.turns)]
    fresh = sessions.add(tx, service.turn_index, user_id, said, texts[len(bundle.memories) :])
    withholding.follow_all(tx, user_id, fresh)
    if state := bundle.extraction:
        new = {stored.turn.id for stored in fresh}
        queue.remove(tx, user_id, new.intersection(state.read), extracted=True)
        queue.add(tx, user_id, new.intersection(state.waiting))
        if state.summary and not summary.stored(tx, user_id)[1]:
            profiles.save(tx, user_id, learned_summary=state.summary)
    added = _store_memories(tx, service, user_id, list(zip(bundle.memories, texts, strict=False)))
    for each in bundle.additions:
        addition = each.stored()
        # What was forgotten since the export must not come back as a line of a prompt.
        system, block = (still_stored(tx, user_id, x) for x in (addition.system, addition.block))
        additions.add(tx, user_id, addition._replace(system=system, block=block))
    return Imported(added, len(fresh))


def _store_memories(
    tx: Transaction, service: UserMemoryService, user_id: str, given: list[tuple[NewMemory, Text]]
) -> list[Added]:
    added, stored_as, now = [], {}, clock.now()
    # In the order in which they were said, whatever the order of the file.
    for new, text in sorted(given, key=lambda pair: pair[0].created_at or now):
        if free_id := _free_id(tx, user_id, new):
            placed = new.model_copy(update={"id": free_id, "version_of": None})
            added.append(add.add(tx, service.memory_index, user_id, placed, text))
            stored_as[new.id] = added[-1].entry.id
            service.db.announce(tx, Event("memory_stored", user_id, added[-1].entry.id))
    for new, _ in given:
        if new.version_of and new.id in stored_as:
            successor = stored_as.get(new.version_of, new.version_of)
            add.link(tx, user_id, stored_as[new.id], successor, corrected=new.corrected)
    # An export with no sources cannot say which sentences are behind what is no longer true.
    untraced = (None, Source("import"))
    ended = [a.entry for a in added if a.entry.superseded_at and a.entry.source in untraced]
    withholding.everywhere(tx, owner(user_id), [entry.content for entry in ended])
    return added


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
    derived = ids.derived(
        new.id, new.key, new.content, clock.micros(new.created_at), *filter(None, [new.agent])
    )
    for candidate in filter(None, (new.id, derived)):
        holder = memories.get(tx, owner(user_id), candidate)
        if holder is None:
            return candidate
        if (holder.content, holder.agent) == (new.content, new.agent):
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
