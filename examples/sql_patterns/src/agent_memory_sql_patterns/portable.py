"""A user's patterns in an export."""

from typing import Any

from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter, ValidationError

from agent_memory import InvalidInput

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
    try:
        records = _RECORDS.validate_python(data)
    except ValidationError as error:
        # The error's own text would quote the user's data.
        problem = error.errors()[0]
        where = ".".join(map(str, ("sql_patterns", *problem["loc"])))
        raise InvalidInput(f"Nothing was imported. Mend {where}: {problem['msg']}.") from None
    return [new_pattern(**dict(record)) for record in records]
