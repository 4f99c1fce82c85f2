"""The files that `memories import` reads: ours, CSV, mem0's, DataAgent's and MCP's graphs."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain, islice
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_snake

from agent_memory import InvalidInput, LimitExceeded, NewerSchema, clock
from agent_memory.limits import checked, parsed
from agent_memory.sql import chunks

from ..inputs import Count, Moment, NewMemory, Prose, Values
from ..results import Source
from . import kinds
from .kinds import Kind
from .spreadsheet import Spreadsheet
from .user_export import Bundle, NewProfile

T = TypeVar("T")

MAX_RECORDS = 200_000
"""In a JSON file, whose memories are all held until they are stored together."""

_EXPECTED = (
    "Give a file NAME.csv with a column content, the output of export-user, mem0's get_all() "
    "saved as JSON, a DataAgent agent.json, or the memory.jsonl of an MCP memory server."
)
_MEM0_ORIGIN = ("agent_id", "app_id", "run_id", "actor_id", "role", "attributed_to")
_FIELDS = (
    *("id", "content", "category", "importance", "tags", "metadata", "key", "agent"),
    *("access_count", "created_at", "last_accessed", "expires_at", "superseded_at"),
)
"""What another program's record may set."""
_IMPORT = Source("import")

_Word = Annotated[Prose, Field(min_length=1)]
_Placed = Iterable[tuple[str, Any]]
"""Records, each with its place in the file."""


@dataclass(frozen=True)
class Contents:
    """What a file holds for one user. All of it has been checked."""

    bundles: Iterable[Bundle]
    """Each is stored in one transaction."""
    count: int
    of_other_users: int = 0
    skipped: int = 0
    """Records that are no memories."""
    missing: int = 0
    """How many more memories the file says there are, on other pages."""


def _whole(bundle: Bundle, **counts: int) -> Contents:
    return Contents([bundle], len(bundle.memories), **counts)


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


def read_json(records: Iterator[tuple[str, Any]], user_id: str) -> Contents:
    if (first := next(records, None)) is None:
        return Contents([], 0)
    data, kind = first[1], kinds.of_record(first[1])
    if kind is None and not (isinstance(data, dict) and "content" in data):
        raise InvalidInput(f"It has no list named entries or results, nor plugins. {_EXPECTED}")
    if kind not in (Kind.OURS, Kind.MEM0, Kind.DATA_AGENT, Kind.GRAPH, None):
        raise kind.refusal()
    placed = list(islice(chain([first], records), MAX_RECORDS + 1))
    if len(placed) > MAX_RECORDS:
        raise LimitExceeded(f"It has more than {MAX_RECORDS:,} records. Split it up.")
    match [record for _, record in placed]:
        case [{"plugins": dict()}]:
            return _whole(_own(data))
        case [{"entries": list(entries)}]:
            summary = checked(Prose, data.get("summary") or "", "summary")
            found = [_memory(entry, f"entries[{n}]") for n, entry in enumerate(entries)]
            profile = NewProfile(summary=summary) if summary else None
            return _whole(Bundle.model_construct(profile=profile, memories=found))
        case [{"results": list(results)}]:
            return _mem0(results, "results", user_id, data.get("count"))
        case [{"entities": list(entities), "relations": list(relations)}]:
            return _graph([*_typed(entities, "entity"), *_typed(relations, "relation")])
        case results:
            return _graph(placed) if kind is Kind.GRAPH else _mem0(results, "", user_id)


def read_table(table: Spreadsheet, user_id: str) -> Contents:
    """The rows are read once to be checked, and again to be stored, a page at a time."""
    owners = Counter(row.get("user_id") for row, _ in _each(_from_row, table.rows()))
    is_theirs = _whose(owners, user_id)
    theirs = (new for row, new in _each(_from_row, table.rows()) if is_theirs(row.get("user_id")))
    count = sum(rows for owner, rows in owners.items() if is_theirs(owner))
    bundles = (Bundle.model_construct(memories=list(page)) for page in chunks(theirs))
    return Contents(bundles, count, owners.total() - count)


def _each(read: Callable[[Any], T], records: _Placed) -> Iterator[tuple[Any, T]]:
    for where, record in records:
        try:
            yield record, read(record)
        except InvalidInput as error:
            raise type(error)(f"{where}: {error}") from None


def _from_row(row: dict[str, Any]) -> NewMemory:
    others = {name: row[name] for name in row if name not in (*_FIELDS, "user_id")}
    metadata = others | checked(Values, row.get("metadata"), "metadata")
    return _memory(row | {"metadata": metadata}, "")


def _whose(owners: Collection[str | None], user_id: str) -> Callable[[str | None], bool]:
    """One user's file may go to an id of another spelling. Several users must not become one."""
    if len(set(owners) - {None}) < 2:
        return lambda owner: True
    if user_id not in owners:
        raise InvalidInput(
            f"It holds several users' memories, and none whose user_id is {user_id!r}. "
            "Pass one of its ids to --user."
        )
    return lambda owner: owner == user_id


def _own(data: Mapping[str, Any]) -> Bundle:
    if data.get("format") != 1:
        raise NewerSchema("The export is not in format 1. If a newer release made it, upgrade.")
    bundle = parsed(Bundle, data["plugins"].get("user_memory", {}), "plugins.user_memory")
    for new in bundle.memories:
        if new.source is None:
            new.source = _IMPORT
            new.model_fields_set.remove("source")  # The fields that an export has tell its format.
    return bundle


def _mem0(results: list[Any], name: str, user_id: str, count: object = None) -> Contents:
    # Its client for JavaScript writes `userId` for `user_id`, and so on.
    records = [
        {to_snake(key): value for key, value in _object(record, f"{name}[{n}]").items()}
        for n, record in enumerate(results)
    ]
    owners = [None if each.get("user_id") is None else str(each["user_id"]) for each in records]
    is_theirs = _whose(owners, user_id)
    theirs = {f"{name}[{n}]": record for n, record in enumerate(records) if is_theirs(owners[n])}
    began = {str(record.get("id")): record.get("created_at") for record in theirs.values()}
    found = [_from_mem0(record, where, began) for where, record in theirs.items()]
    return _whole(
        Bundle.model_construct(memories=found),
        of_other_users=len(results) - len(found),
        missing=max(checked(Count, count or 0, "count") - len(results), 0),
    )


def _from_mem0(record: dict[str, Any], where: str, began: Mapping[str, Any]) -> NewMemory:
    if "memory" not in record:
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
    if successor := record.get("replaced_by"):
        known = began.get(str(successor)) or record.get("updated_at") or record.get("created_at")
        fields["superseded_at"] = known or clock.now()
    if last_day := record.get("expiration_date"):
        # mem0 still shows a memory on that day.
        start: datetime = checked(Moment, last_day, f"{where}.expiration_date")
        fields["expires_at"] = start + timedelta(days=1)
    new = _memory(fields, where)
    origin = {name: record[name] for name in _MEM0_ORIGIN if record.get(name)}
    return _memory(fields | {"metadata": origin | new.metadata}, where) if origin else new


def _typed(records: list[Any], kind: str) -> Iterator[tuple[str, Any]]:
    for number, record in enumerate(records, 1):
        typed = record | {"type": kind} if isinstance(record, dict) else record
        yield f"{kind.capitalize()} {number:,}", typed


def _graph(records: _Placed) -> Contents:
    """Each observation and relation becomes a memory that can be understood alone."""
    found = [memories for _, memories in _each(_from_graph, records)]
    return _whole(Bundle.model_construct(memories=list(chain(*found))), skipped=found.count([]))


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
        case {"type": str()}:  # Other servers keep marks and notes of their own in the file.
            return []
        case _:
            raise InvalidInput(f'Its type must be "entity" or "relation". {_EXPECTED}')
    return [_memory({"content": fact, "metadata": origin}, "") for fact in facts or [subject]]


def _object(record: object, where: str) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise InvalidInput(f"Invalid {where}: it must be an object, not {type(record).__name__}.")
    return record


def _memory(given: object, where: str) -> NewMemory:
    """A record with the names of `NewMemory`, in which an empty value stands for the default."""
    record = _object(given, where)
    fields = {n: record[n] for n in _FIELDS if record.get(n) not in (None, "")}
    try:
        return parsed(NewMemory, fields | {"source": _IMPORT}, where)
    except InvalidInput as error:
        if isinstance(record.get("id"), str | int):
            raise type(error)(f"{error} The record's id is {record['id']!r:.80}.") from None
        raise
