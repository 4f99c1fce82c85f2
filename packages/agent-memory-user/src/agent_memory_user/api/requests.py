"""The parameters and bodies that the routes take."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

from fastapi import Query
from pydantic import BaseModel, ConfigDict, Field

from agent_memory.http import long_text
from agent_memory.limits import DEFAULT_BUDGET_TOKENS, MAX_BUDGET_TOKENS

from ..limits import MAX_CONTENT, MAX_LABEL, MAX_QUERY, MAX_TAGS
from ..turn.options import MOST_SHARED

Label = Annotated[str, Field(min_length=1, max_length=MAX_LABEL)]
Content = Annotated[str, Field(max_length=MAX_CONTENT), long_text(MAX_CONTENT, least=1)]

Agent = Annotated[
    str | None, Query(max_length=MAX_LABEL, description="Work in this agent's scope.")
]
Category = Annotated[str, Query(max_length=MAX_LABEL, description="Only this category.")]
Tags = Annotated[Sequence[Label], Query(max_length=MAX_TAGS, description="Only with all of these.")]
Time = Annotated[str, Query(description="ISO 8601.", examples=["2025-03-05T09:30:00Z"])]
Where = Annotated[str, Query(description="A filter on `metadata`, as JSON.", examples=['{"a": 1}'])]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class MemoryBody(Body):
    """Something to remember."""

    content: Content
    category: Label = "fact"
    importance: float = Field(0.5, ge=0, le=1)
    tags: list[Label] | None = Field(None, max_length=MAX_TAGS)
    metadata: dict[str, Any] | None = None
    key: Label | None = Field(None, description="Supersedes the memory that has this key.")
    at: datetime | None = Field(None, description="Since when it holds.")
    expires_at: datetime | None = None


class ChangeBody(Body):
    """What to change in a memory. A field that is left out stays as it is."""

    content: Content | None = None
    category: Label | None = None
    importance: float | None = Field(None, ge=0, le=1)
    tags: list[Label] | None = Field(None, max_length=MAX_TAGS)
    metadata: dict[str, Any] | None = None
    expires_at: datetime | None = Field(None, description="`null` means never.")


Messages = Annotated[
    list[dict[str, Any]],
    Field(
        fail_fast=True,
        description="In the form of OpenAI's Chat Completions or Responses, or of Anthropic's.",
        examples=[[{"role": "user", "content": "I live in Lyon."}]],
    ),
]


class PrepareBody(Body):
    """The conversation so far, whole or its last part, without what was added to it."""

    messages: Messages
    budget_tokens: int = Field(DEFAULT_BUDGET_TOKENS, ge=0, le=MAX_BUDGET_TOKENS)
    learn: bool = True
    record: bool = True
    history: bool = True
    shared: list[str] = Field([], max_length=MOST_SHARED, description="For admins alone.")
    record_results: list[Label] = Field([], max_length=MAX_TAGS)


class ReplyBody(Body):
    """What the model answered."""

    message: dict[str, Any] | list[dict[str, Any]] | str = Field(
        examples=[{"role": "assistant", "content": "Noted."}]
    )


class ToolCallBody(Body):
    """A model's call of a tool."""

    arguments: dict[str, Any] | str
    session_id: str | None = None
    propose_to: str | None = Field(None, description="For admins alone.")


class SearchBody(Body):
    """What to look for. Unlike a URL, a body is not written to the logs of proxies."""

    query: Annotated[str, Field(max_length=MAX_QUERY), long_text(MAX_QUERY)] = ""
    limit: int = Field(10, ge=1, le=1000)
    since: datetime | None = None
    until: datetime | None = None


class MemorySearchBody(SearchBody):
    category: Label | None = None
    tags: list[Label] = Field([], max_length=MAX_TAGS)
    where: dict[str, Any] | None = None
    as_of: datetime | None = None


class TurnSearchBody(SearchBody):
    tools: bool = False


class ConversationBody(Body):
    """Messages to record, oldest first."""

    messages: Messages
    at: datetime | None = Field(None, description="When they were said.")
    learn: bool = True


class PreferenceBody(Body):
    """One preference. A key that is not built in goes to `custom_settings`."""

    key: Label = Field(examples=["language"])
    value: Any = Field(description="`null` goes back to the default.", examples=["en"])
