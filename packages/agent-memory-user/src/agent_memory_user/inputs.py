"""What may be stored. Arguments, learned lessons and imported records all pass through here."""

import json
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cached_property, partial
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from agent_memory import LimitExceeded, clock
from agent_memory.filters import Predicate, compile_filter
from agent_memory.limits import checked, checked_id, checked_text, json_text

from .limits import MAX_CONTENT, MAX_JSON_BYTES, MAX_LABEL, MAX_TAGS, MAX_TURN
from .results import Source

INSTRUCTION = "instruction"
"""The category of what a user has asked the assistant always to do."""

MANY = 2**53
"""More than any count, and still exact in JSON and in both engines' integers."""


def _filled(text: str) -> str:
    if not text.strip():
        raise ValueError("it must not be blank.")
    return text


def _text(max_length: int) -> BeforeValidator:
    return BeforeValidator(partial(checked_text, what="it", max_length=max_length))


def _number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it must be a number, not true or false.")
    return value


def _time(value: object) -> object:
    """A bare number is refused: it could be a duration, or seconds or milliseconds since 1970."""
    if isinstance(value, date):
        return value
    if isinstance(value, str):
        with suppress(ValueError):
            return datetime.fromisoformat(value.strip().upper())
    raise ValueError("it must be a time in ISO 8601, such as 2025-03-05 or 2025-03-05T09:30:00Z.")


def in_utc(moment: datetime) -> datetime:
    # The first and last years overflow when they are shown in another time zone.
    if not 1 < moment.year < 9999:
        raise ValueError("its year must be from 2 to 9998.")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _labels(value: object) -> object:
    if isinstance(value, list | tuple | set | frozenset) and len(value) > MAX_TAGS:
        raise LimitExceeded(f"it has {len(value):,} items; the limit is {MAX_TAGS}.")
    return [value] if isinstance(value, str) else [] if value is None else value


def _json(value: object) -> object:
    return json.loads(json_text(value, "it", MAX_JSON_BYTES))


def _filter(where: dict[str, Any]) -> dict[str, Any]:
    compile_filter(where)
    return where


def _source(source: Source) -> Source:
    for part in (source.session_id, source.turn_id):
        if part is not None:
            checked_id(part, "its id")
    return source


Id = Annotated[str, BeforeValidator(partial(checked_id, what="it"))]
Label = Annotated[str, _text(MAX_LABEL), AfterValidator(_filled)]
Labels = Annotated[
    list[Label],
    Field(max_length=MAX_TAGS),
    BeforeValidator(_labels),
    AfterValidator(lambda labels: list(dict.fromkeys(labels))),
]
Name = Annotated[str, _text(MAX_LABEL)]
Prose = Annotated[str, _text(MAX_CONTENT)]
Count = Annotated[int, Field(ge=0, le=MANY), BeforeValidator(_number)]
Moment = Annotated[datetime, BeforeValidator(_time), AfterValidator(in_utc)]
Json = Annotated[Any, BeforeValidator(_json)]
Values = Annotated[
    dict[str, Any], BeforeValidator(lambda value: {} if value is None else _json(value))
]
Background = Annotated[dict[str, Any] | str, BeforeValidator(_json)]


class Input(BaseModel):
    """The base of the models here. They are built on first use, which keeps `--help` quick."""

    model_config = ConfigDict(defer_build=True, extra="forbid")


class NewMemory(Input):
    """A memory on its way in. Only an import sets the fields from `id` on."""

    content: Annotated[Prose, AfterValidator(_filled)]
    category: Label = "fact"
    importance: Annotated[float, Field(ge=0, le=1), BeforeValidator(_number)] = 0.5
    tags: Labels = Field(default_factory=list)
    metadata: Values = Field(default_factory=dict)
    key: Label | None = None
    created_at: Moment | None = None
    expires_at: Moment | None = None
    agent: Label | None = None
    source: Annotated[Source, AfterValidator(_source)] | None = None
    stands: bool = False
    """Whether it comes first in every new thread, as an allergy does."""
    sets: Values = Field(default_factory=dict)
    """The name and the preferences that were set with it."""
    proposed_to: Id | None = None
    id: Id | None = None
    access_count: Count = 0
    last_accessed: Moment | None = None
    superseded_at: Moment | None = None
    said_in: list[Annotated[Source, AfterValidator(_source)]] = Field(default_factory=list)
    stands_alone: bool | None = None
    version_of: Id | None = None
    corrected: bool = False

    @model_validator(mode="after")
    def _an_instruction_stands(self) -> Self:
        self.stands = self.stands or self.category == INSTRUCTION
        return self

    @model_validator(mode="after")
    def _a_wording_is_history(self) -> Self:
        if self.corrected and not (self.id and self.version_of and self.superseded_at):
            raise ValueError("a corrected wording needs id, version_of and superseded_at.")
        return self


class NewTurn(Input):
    """A turn on its way in. One that brings its `id` is stored once, however often it comes."""

    session_id: Id
    speaker: Label
    text: Annotated[str, _text(MAX_TURN)]
    at: Moment | None = None
    id: Id | None = None
    agent: Label | None = None
    shown: Annotated[str, _text(MAX_TURN)] | None = None
    repeated: bool = False


class Changes(Input):
    """What `update` was given."""

    content: Annotated[Prose, AfterValidator(_filled)] = ""
    category: Label = ""
    importance: Annotated[float, Field(ge=0, le=1), BeforeValidator(_number)] = 0
    tags: Labels = Field(default_factory=list)
    metadata: Values = Field(default_factory=dict)
    expires_at: Moment | None = None


class Selection(Input):
    """Which memories or sessions a call asks for."""

    category: Label | None = None
    tags: Labels = Field(default_factory=list)
    as_of: Moment | None = None
    since: Moment | None = None
    until: Moment | None = None
    where: Annotated[Values, AfterValidator(_filter)] = Field(default_factory=dict)
    written_by: str | None = None
    ended: bool = False
    tools: bool = False
    limit: Count | None = None
    offset: Count = 0

    @property
    def most(self) -> int:
        return MANY if self.limit is None else self.limit

    @property
    def span(self) -> tuple[int, int]:
        """From `since` to just before `until`, as the tables hold times."""
        return (
            clock.micros(self.since) if self.since else -(2**62),
            clock.micros(self.until) if self.until else 2**62,
        )

    def admits(self, tags: list[str], metadata: dict[str, Any]) -> bool:
        return set(self.tags).issubset(tags) and self.predicate(metadata)

    @cached_property
    def predicate(self) -> Predicate:
        return compile_filter(self.where)


def checked_agent(agent: object) -> str | None:
    return None if agent is None else checked(Label, agent, "agent")
