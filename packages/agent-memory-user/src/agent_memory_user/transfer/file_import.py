"""The files that `memories import` reads: our own export, mem0's and DataAgent's."""

import json
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from agent_memory import InvalidInput, NewerSchema
from agent_memory.limits import checked, parsed

from ..inputs import Moment, NewMemory, Prose
from .user_export import Bundle, NewProfile

_EXPECTED = (
    "Give the output of export-user, mem0's get_all() saved as JSON, or a DataAgent agent.json."
)
_MEM0_ORIGIN = ("agent_id", "app_id", "run_id", "actor_id", "role", "attributed_to")


def read(text: str, user_id: str) -> tuple[Bundle, int]:
    """What the file holds for this user, and how many of its records are other users'."""
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise InvalidInput(f"It is not JSON: {error}. {_EXPECTED}") from None
    except (RecursionError, ValueError):
        raise InvalidInput(f"It nests too deeply, or holds a huge number. {_EXPECTED}") from None
    match data:
        case {"plugins": dict()}:
            return _own(data), 0
        case {"entries": list(entries)}:
            summary = checked(Prose, data.get("summary") or "", "summary")
            found = [_memory(entry, f"entries[{n}]") for n, entry in enumerate(entries)]
            profile = NewProfile(summary=summary) if summary else None
            return Bundle.model_construct(profile=profile, memories=found), 0
        case {"results": list(results)} | list(results):
            return _mem0(results, "" if results is data else "results", user_id)
    raise InvalidInput(f"It has no list named entries or results, nor plugins. {_EXPECTED}")


def _own(data: Mapping[str, Any]) -> Bundle:
    if data.get("format") != 1:
        raise NewerSchema("The export is not in format 1. If a newer release made it, upgrade.")
    return parsed(Bundle, data["plugins"].get("user_memory", {}), "plugins.user_memory")


def _mem0(results: list[Any], name: str, user_id: str) -> tuple[Bundle, int]:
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
    return Bundle.model_construct(memories=found), len(results) - len(found)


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
    }
    if last_day := record.get("expiration_date"):
        # mem0 still shows a memory on that day.
        start: datetime = checked(Moment, last_day, f"{where}.expiration_date")
        fields["expires_at"] = start + timedelta(days=1)
    new = _memory(fields, where)
    origin = {name: record[name] for name in _MEM0_ORIGIN if record.get(name)}
    return _memory(fields | {"metadata": origin | new.metadata}, where) if origin else new


def _memory(record: object, where: str) -> NewMemory:
    """A record with the names of `NewMemory`, in which an empty value stands for the default."""
    if not isinstance(record, dict):
        raise InvalidInput(f"Invalid {where}: it must be an object, not {type(record).__name__}.")
    fields = {n: record[n] for n in NewMemory.model_fields if record.get(n) not in (None, "")}
    try:
        return parsed(NewMemory, fields, where)
    except InvalidInput as error:
        if isinstance(record.get("id"), str | int):
            raise type(error)(f"{error} The record's id is {record['id']!r:.80}.") from None
        raise
