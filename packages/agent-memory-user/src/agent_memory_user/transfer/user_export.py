"""This plugin's part of a user's export, out and in."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, FiniteFloat
from pydantic_core import to_jsonable_python

from agent_memory import Event, Text, Transaction, clock
from agent_memory.limits import checked

from .. import ids, preferences
from ..forgetting import following, older_turns
from ..forgetting.screening import Screened
from ..forgetting.search import Search
from ..inputs import Background, Count, Id, Input, Moment, Name, NewMemory, NewTurn, Prose, Values
from ..memories import add
from ..memories.add import Added
from ..results import MemoryEntry, Source, Turn
from ..service import UserMemoryService
from ..tables import (
    additions,
    documents,
    forgotten,
    memories,
    profiles,
    queue,
    recalls,
    sources,
    summary,
    turns,
    withheld,
)
from ..tables.additions import Addition, Line
from ..tables.documents import TurnDocuments
from ..tables.scope import owner
from ..tables.turns import Stored
from ..tables.withheld import UNREVIEWED, Span

_OF_FORMAT_2 = {"agent", "source", "said_in", "stands_alone", "version_of", "corrected"}
_OF_FORMAT_2 |= {"shown", "repeated"}
_OPTIONAL = _OF_FORMAT_2 | {"stands", "sets", "proposed_to"}


class NewMark(NamedTuple):
    session_id: Id
    mark: Annotated[int, Field(ge=0, lt=2**32)]
    said_at: Annotated[int, Field(gt=-(2**62), lt=2**62)] | None = None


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
    origin: Prose | None = None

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

    format: Literal[3] | None = None
    """Formats 1 and 2 did not give their number."""
    profile: NewProfile | None = None
    preferences: Values = Field(default_factory=dict)
    memories: list[NewMemory] = Field(default_factory=list, fail_fast=True)
    turns: list[NewTurn] = Field(default_factory=list, fail_fast=True)
    additions: list[NewAddition] = Field(default_factory=list, fail_fast=True)
    extraction: Extraction | None = None
    withheld: dict[Id, list[tuple[Count, Count, Id]]] = Field(default_factory=dict)
    ended_by: dict[Id, Id] = Field(default_factory=dict)
    forgotten: list[NewMark] = Field(default_factory=list, fail_fast=True)
    recalls: list[tuple[Prose, Id]] = Field(default_factory=list, fail_fast=True)

    @cached_property
    def is_of_format_1(self) -> bool:
        """Whether it is an export that has nothing that a later format brought."""
        records = (*self.memories, *self.turns)
        later = any(each.model_fields_set & _OF_FORMAT_2 for each in records)
        later |= bool(self.format or self.additions or self.extraction)
        return not later and {"profile", "preferences", "memories"} <= self.model_fields_set


@dataclass(frozen=True)
class ReadyBundle:
    """A bundle with all that could be worked out before the write."""

    bundle: Bundle
    memories: Sequence[tuple[NewMemory, Text]]
    turns: Sequence[tuple[Screened, TurnDocuments]]
    search: Search


@dataclass(frozen=True)
class Imported:
    memories: list[Added]
    turns: int


def export(tx: Transaction, service: UserMemoryService, user_id: str) -> dict[str, Any] | None:
    profile, said = profiles.load(tx, user_id), turns.everything(tx, user_id)
    entries = service.accesses.seen(user_id, memories.everything(tx, user_id))
    said_in = sources.everything(tx, user_id)
    notes = memories.notes(tx, user_id, (entry.id for entry in entries))
    added = additions.select(tx, user_id, "1 = 1 ORDER BY created_at, id")
    optional = {
        "extraction": _extraction(tx, user_id),
        "additions": [_exported(each) for each in added],
        "withheld": {x.turn.id: to_jsonable_python(x.withheld) for x in said if x.withheld},
        "ended_by": {x.id: notes[x.id].ended_by for x in entries if notes[x.id].ended_by},
        "forgotten": to_jsonable_python(forgotten.everything(tx, user_id)),
        "recalls": to_jsonable_python(recalls.everything(tx, user_id)),
    }
    if not (profile or entries or any(optional.values())):
        return None
    return {
        "format": 3,
        "profile": profile and _plain(NewProfile, vars(profile)),
        "preferences": profiles.own_preferences(tx, user_id),
        "memories": [_memory(entry, notes[entry.id], said_in[entry.id]) for entry in entries],
        "turns": [_plain(NewTurn, vars(each.turn) | each._asdict()) for each in said],
    } | {name: part for name, part in optional.items() if part}


def _extraction(tx: Transaction, user_id: str) -> dict[str, Any]:
    state = {
        "waiting": list(queue.waiting(tx, user_id)),
        "read": queue.extracted(tx, user_id),
        "summary": summary.stored(tx, user_id)[1],
    }
    return state if any(state.values()) else {}


def _memory(entry: MemoryEntry, notes: memories.Notes, said_in: list[Source]) -> dict[str, Any]:
    is_implied = notes.stands_alone != bool(entry.source and entry.source.session_id)
    own = {"said_in": said_in, "stands_alone": None if is_implied else notes.stands_alone}
    return _plain(NewMemory, vars(entry) | notes._asdict() | own)


def _plain(model: type[Input], values: dict[str, Any]) -> dict[str, Any]:
    """A field that the first format lacked is there only when it says something."""
    plain = {}
    for name, field in model.model_fields.items():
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


async def prepare(service: UserMemoryService, user_id: str, bundle: Bundle) -> ReadyBundle:
    said = [Screened(_turn(bundle, place, each)) for place, each in enumerate(bundle.turns)]
    given, search = bundle.memories, Search(user_id, service.languages, None)
    for each in given:
        if each.sets:
            _check_settings(each.sets)
    if bundle.format is None:
        settings = bundle.preferences | {"name": bundle.profile and bundle.profile.name}
        given = [_upgraded(each, settings, service) for each in given]
        if not bundle.is_of_format_1:
            said = older_turns.screened([each.stored for each in said], service.languages)
            said.sort(key=lambda each: each.stored.ordinal)
            await service.db.aread(lambda tx: _rehearse(tx, search, said, given))
    texts = await service.memory_index.aprepare_many([add.searchable(each) for each in given])
    indexed = await documents.prepare_turns(service, [each.stored.turn for each in said])
    return ReadyBundle(
        bundle, [*zip(given, texts, strict=True)], [*zip(said, indexed, strict=True)], search
    )


def _rehearse(
    tx: Transaction, search: Search, said: Sequence[Screened], given: Sequence[NewMemory]
) -> None:
    """A request may reach what the user has by way of imported turns, which no read can see."""
    if any(each.requests for each in said):
        had = [each.turn.text for each in turns.everything(tx, search.user_id)]
        had += (each.content for each in memories.everything(tx, search.user_id))
        following.rehearse(tx, search, said, [*had, *(each.content for each in given)])


def _check_settings(sets: dict[str, Any]) -> None:
    """They reach the profile if their memory ever holds again."""
    preferences.changes({name: value for name, value in sets.items() if name != "name"})
    checked(Name, sets.get("name") or "", "name that a memory sets")


def _turn(bundle: Bundle, place: int, new: NewTurn) -> Stored:
    """With an id, so that a second import knows it. Its place tells it from an equal turn."""
    own = new.session_id, new.speaker, new.text
    turn_id = new.id or ids.derived(place, *own, clock.micros(new.at))
    stored = Stored(Turn(turn_id, *own, new.at or clock.now(), new.agent), new.shown, new.repeated)
    if spans := bundle.withheld.get(turn_id):
        stored = stored.less(map(Span._make, spans))
    return older_turns.from_shown(stored)._replace(ordinal=place)


def _upgraded(new: NewMemory, settings: dict[str, Any], service: UserMemoryService) -> NewMemory:
    made = older_turns.settings_made(new, settings) if any(settings.values()) else {}
    return add.marked(new.model_copy(update={"sets": made}) if made else new, service.languages)


def bring_in(
    tx: Transaction, service: UserMemoryService, user_id: str, ready: ReadyBundle
) -> Imported:
    """Add what the user lacks. Where the user has a value already, it stays."""
    bundle = ready.bundle
    if bundle.profile:
        _fill_profile(tx, user_id, bundle.profile)
    if given := preferences.changes(bundle.preferences):
        profiles.change_preferences(tx, user_id, given | profiles.own_preferences(tx, user_id))
    fresh, added = (
        _store_turns(tx, service, user_id, ready),
        _store_memories(tx, service, user_id, ready),
    )
    if state := bundle.extraction:
        new = {each.stored.turn.id for each in fresh}
        queue.remove(tx, user_id, new.intersection(state.read), extracted=True)
        queue.add(tx, user_id, new.intersection(state.waiting))
        if state.summary and not summary.stored(tx, user_id)[1]:
            profiles.save(tx, user_id, learned_summary=state.summary)
    _store_additions(tx, user_id, ready)
    forgotten.put(tx, user_id, (forgotten.Row(*each) for each in bundle.forgotten))
    recalls.add(tx, user_id, bundle.recalls)
    if bundle.format is None:
        older_turns.apply(tx, ready.search, fresh)
    return Imported(added, len(fresh))


def _store_turns(
    tx: Transaction, service: UserMemoryService, user_id: str, ready: ReadyBundle
) -> list[Screened]:
    by_id = {each.stored.turn.id: (each, texts) for each, texts in ready.turns}
    there = turns.by_id(tx, owner(user_id), by_id)
    new = [pair for turn_id, pair in by_id.items() if turn_id not in there]
    held = [withheld.whole(UNREVIEWED)] * ready.bundle.is_of_format_1
    rows = [(each.stored.less(held), texts) for each, texts in new]
    fresh = turns.add(tx, service.turn_index, user_id, rows)
    return [each._replace(stored=stored) for (each, _), stored in zip(new, fresh, strict=True)]


def _store_memories(
    tx: Transaction, service: UserMemoryService, user_id: str, ready: ReadyBundle
) -> list[Added]:
    added, stored_as, now = [], {}, clock.now()
    # In the order in which they were said, whatever the order of the file.
    for new, text in sorted(ready.memories, key=lambda pair: pair[0].created_at or now):
        if free_id := _free_id(tx, user_id, new):
            placed = new.model_copy(update={"id": free_id, "version_of": None})
            added.append(add.add(tx, service.memory_index, user_id, placed, text))
            stored_as[new.id] = added[-1].entry.id
            service.db.announce(tx, Event("memory_stored", user_id, added[-1].entry.id))
    for new, _ in ready.memories:
        if new.version_of and new.id in stored_as:
            successor = stored_as.get(new.version_of, new.version_of)
            add.link(tx, user_id, stored_as[new.id], successor, corrected=new.corrected)
    for memory_id, by in ready.bundle.ended_by.items():
        if memory_id in stored_as:
            memories.change(tx, user_id, stored_as[memory_id], ended_by=by)
    return added


def _store_additions(tx: Transaction, user_id: str, ready: ReadyBundle) -> None:
    """What was taken back here since the export must not return as a line of a prompt."""
    if not (given := [each.stored() for each in ready.bundle.additions]):
        return
    exported = {each.id: each.shown for each in ready.bundle.turns}
    here = turns.by_id(tx, owner(user_id), filter(None, exported)).values()
    gone = [additions.of_turn(x.turn.id) for x in here if x.shown != exported[x.turn.id]]
    ended = memories.select(tx, owner(user_id), "ended_by = ?", memories.REQUEST)
    for addition in given:
        additions.add(tx, user_id, addition)
    additions.take_out(tx, user_id, [*gone, *(additions.of_memory(each.id) for each in ended)])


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
