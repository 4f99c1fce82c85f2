"""The files that `memories import` reads: ours, mem0's, DataAgent's and MCP's `memory.jsonl`."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from agent_memory import InvalidInput, NewerSchema
from agent_memory.limits import checked, parsed

from ..inputs import Count, Moment, NewMemory, Prose
from ..results import Source
from .user_export import Bundle, NewProfile

_EXPECTED = (
    "Give the output of export-user, mem0's get_all() saved as JSON, a DataAgent agent.json, "
    "or the memory.jsonl of MCP's memory server."
)
_MEM0_ORIGIN = ("agent_id", "app_id", "run_id", "actor_id", "role", "attributed_to")
_FIELDS = (
    *("id", "content", "category", "importance", "tags", "metadata", "key", "agent"),
    *("access_count", "created_at", "last_accessed", "expires_at", "superseded_at"),
)
"""What another program's record may set."""
_IMPORT = Source("import")
_VALUE = re.compile(r"[^\s\ufeff]")

_Word = Annotated[Prose, Field(min_length=1)]


@dataclass(frozen=True)
class Contents:
    """What a file holds for one user."""

    bundle: Bundle
    of_other_users: int = 0
    missing: int = 0
    """How many more memories the file says there are, on other pages."""


class _Record(BaseModel):
    model_config = ConfigDict(defer_build=True)


class _Entity(_Record):
    name: _Word
    kind: Prose | None = Field(None, alias="entityType")
    observations: list[Prose] | None = None


class _Relation(_Record):
    start: _Word = Field(alias="from")
    kind: _Word = Field(alias="relationType")
    end: _Word = Field(alias="to")


def read(text: str, user_id: str) -> Contents:
    values = list(_values(text))
    if not values:
        raise InvalidInput(f"It is empty. {_EXPECTED}")
    match data := values[0][1]:
        case {"memory": _}:
            return _mem0([record for _, record in values], "", user_id)
        case _ if len(values) > 1 or _is_of_a_graph(data):
            return _graph((f"Line {line:,}", record) for line, record in values)
        case [first, *_] if _is_of_a_graph(first):
            return _graph((f"Record {n:,}", record) for n, record in enumerate(data, 1))
        case {"entities": list(entities), "relations": list(relations)}:  # What read_graph answers.
            return _graph([*_typed(entities, "entity"), *_typed(relations, "relation")])
        case {"plugins": dict()}:
            return Contents(_own(data))
        case {"entries": list(entries)}:
            summary = checked(Prose, data.get("summary") or "", "summary")
            found = [_memory(entry, f"entries[{n}]") for n, entry in enumerate(entries)]
            profile = NewProfile(summary=summary) if summary else None
            return Contents(Bundle.model_construct(profile=profile, memories=found))
        case {"results": list(results)}:
            return _mem0(results, "results", user_id, data.get("count"))
        case list(results):
            return _mem0(results, "", user_id)
    raise InvalidInput(f"It has no list named entries or results, nor plugins. {_EXPECTED}")


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """Each JSON value of the text, with the line on which it begins."""
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while found := _VALUE.search(text, end):
        line += text.count("\n", start, found.start())
        try:
            value, end = decoder.raw_decode(text, start := found.start())
        except json.JSONDecodeError as error:
            raise InvalidInput(f"It is not JSON: {error}. {_EXPECTED}") from None
        except (RecursionError, ValueError):
            raise InvalidInput(
                f"It nests too deeply, or holds a huge number. {_EXPECTED}"
            ) from None
        yield line, value


def _own(data: Mapping[str, Any]) -> Bundle:
    if data.get("format") != 1:
        raise NewerSchema("The export is not in format 1. If a newer release made it, upgrade.")
    bundle = parsed(Bundle, data["plugins"].get("user_memory", {}), "plugins.user_memory")
    for new in bundle.memories:
        new.source = new.source or _IMPORT
    return bundle


def _mem0(results: list[Any], name: str, user_id: str, count: object = None) -> Contents:
    owners = [_owner(record) for record in results]
    # One user's file may go to an id of another spelling. Several users must not become one.
    shared = len(set(owners) - {None}) > 1
    if shared and user_id not in owners:
        raise InvalidInput(
            f"It holds several users' memories, and none whose user_id is {user_id!r}. "
            "Pass one of its ids to --user."
        )
    found = [
        _from_mem0(record, f"{name}[{n}]")
        for n, record in enumerate(results)
        if not shared or owners[n] == user_id or not isinstance(record, dict)
    ]
    total = checked(Count, count or 0, "count")
    bundle = Bundle.model_construct(memories=found)
    return Contents(bundle, len(results) - len(found), max(total - len(results), 0))


def _owner(record: object) -> str | None:
    owner = record.get("user_id") if isinstance(record, dict) else None
    return None if owner is None else str(owner)


def _from_mem0(record: object, where: str) -> NewMemory:
    if not isinstance(record, dict) or "memory" not in record:
        return _memory(record, where)
    fields = {
        "id": record.get("id"),
        "content": record["memory"],
        "tags": record.get("categories"),
        "metadata": record.get("metadata"),
        "created_at": record.get("created_at"),
        "last_accessed": record.get("updated_at"),
        "agent": record.get("agent_id"),
    }
    if last_day := record.get("expiration_date"):
        # mem0 still shows a memory on that day.
        start: datetime = checked(Moment, last_day, f"{where}.expiration_date")
        fields["expires_at"] = start + timedelta(days=1)
    new = _memory(fields, where)
    origin = {name: record[name] for name in _MEM0_ORIGIN if record.get(name)}
    return _memory(fields | {"metadata": origin | new.metadata}, where) if origin else new


def _is_of_a_graph(record: object) -> bool:
    return isinstance(record, dict) and record.get("type") in ("entity", "relation")


def _typed(records: list[Any], kind: str) -> Iterator[tuple[str, Any]]:
    for number, record in enumerate(records, 1):
        typed = record | {"type": kind} if isinstance(record, dict) else record
        yield f"{kind.capitalize()} {number:,}", typed


def _graph(records: Iterable[tuple[str, Any]]) -> Contents:
    """Each observation and relation becomes a memory that can be understood alone."""
    found = []
    for where, record in records:
        try:
            found += _from_graph(record)
        except InvalidInput as error:
            raise type(error)(f"{where}: {error}") from None
    return Contents(Bundle.model_construct(memories=found))


def _from_graph(record: object) -> list[NewMemory]:
    match record:
        case {"type": "entity"}:
            entity = parsed(_Entity, record)
            subject = f"{entity.name} ({entity.kind})" if entity.kind else entity.name
            facts = [f"{subject}: {each}" for each in entity.observations or () if each.strip()]
            origin = {"entity": entity.name, "entity_type": entity.kind}
        case {"type": "relation"}:
            relation = parsed(_Relation, record)
            subject = f"{relation.start} {relation.kind.replace('_', ' ')} {relation.end}"
            facts = []
            origin = {"from": relation.start, "relation": relation.kind, "to": relation.end}
        case _:
            raise InvalidInput(f'Its type must be "entity" or "relation". {_EXPECTED}')
    return [_memory({"content": fact, "metadata": origin}, "") for fact in facts or [subject]]


def _memory(record: object, where: str) -> NewMemory:
    """A record with the names of `NewMemory`, in which an empty value stands for the default."""
    if not isinstance(record, dict):
        raise InvalidInput(f"Invalid {where}: it must be an object, not {type(record).__name__}.")
    fields = {n: record[n] for n in _FIELDS if record.get(n) not in (None, "")}
    try:
        return parsed(NewMemory, fields | {"source": _IMPORT}, where)
    except InvalidInput as error:
        if isinstance(record.get("id"), str | int):
            raise type(error)(f"{error} The record's id is {record['id']!r:.80}.") from None
        raise
