"""A user's patterns in an export."""

from typing import Any

from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter

from agent_memory.limits import checked

from .pattern import Pattern, new_pattern


class _Record(BaseModel):
    question: str
    sql: str
    uses: int = Field(ge=1, lt=2**53)
    last_used: AwareDatetime


_RECORDS = TypeAdapter(list[_Record])


def dump(patterns: list[Pattern]) -> Any:
    return _RECORDS.dump_python([_Record(**vars(pattern)) for pattern in patterns], mode="json")


def load(data: object) -> list[Pattern]:
    records = checked(list[_Record], data, "sql_patterns")
    return [new_pattern(**dict(record)) for record in records]
