"""The bodies that the routes take."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from agent_memory.http import long_text

from ..limits import MAX_CONTENT, MAX_LABEL, MAX_TAGS

Label = Annotated[str, Field(min_length=1, max_length=MAX_LABEL)]
Content = Annotated[str, Field(max_length=MAX_CONTENT), long_text(MAX_CONTENT, least=1)]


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


class PreferenceBody(Body):
    """One preference. A key that is not built in goes to `custom_settings`."""

    key: Label = Field(examples=["language"])
    value: Any = Field(description="`null` goes back to the default.", examples=["en"])
