"""What the routes return, beside the records of the Python API."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field

T = TypeVar("T")


class Remembered(BaseModel):
    memory_id: str


class Found(BaseModel, Generic[T]):
    results: list[T]


class Deleted(BaseModel):
    deleted: Literal[True]


class Updated(BaseModel):
    updated: Literal[True]


class UserProfile(BaseModel):
    user_id: str
    created_at: datetime | None = Field(None, description="`null` if there is no profile yet.")
    name: str | None = None
    context: dict[str, Any] | str = {}
    summary: str = ""
    interaction_count: int = 0
    last_interaction: datetime | None = None


class Summary(BaseModel):
    summary: str


class PreparedMessages(BaseModel):
    messages: list[dict[str, Any]]


class ReplyRecorded(BaseModel):
    recorded: Literal[True]


class ToolOutput(BaseModel):
    result: str
