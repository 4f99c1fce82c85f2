"""The store's settings, and the `store` block of `langgraph.json` that fills those left unset."""

import json
import os
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from agent_memory import ConfigError
from agent_memory.limits import parsed

from .limits import MAX_INDEX_FIELDS
from .namespaces import USUAL_PATTERNS, parse_pattern

DEFAULT_USER_NAMESPACES = (
    "users/{user_id}",
    "user_preferences/{user_id}",
    "query_patterns/{user_id}",
    *USUAL_PATTERNS,
)
MINUTES_PER_DAY = 24 * 60

_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


def _pattern(pattern: str) -> str:
    parse_pattern(pattern)
    return pattern


class StoreSettings(BaseModel):
    """With none of these set, nothing expires and nothing is evicted."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    ttl_days: _Positive | None = Field(
        None, description="Days until an item with no TTL of its own expires.", examples=[7]
    )
    refresh_on_read: bool = Field(
        True, description="Whether reading an item starts its TTL again.", examples=[True]
    )
    sweep_interval: _Positive = Field(
        3600, description="Seconds between deletions of what has expired.", examples=[3600]
    )
    max_items_per_namespace: Annotated[int, Field(gt=0, lt=2**62)] | None = Field(
        None,
        description="Past this many items, a namespace drops its least recently used.",
        examples=[1000],
    )
    user_namespaces: list[Annotated[str, AfterValidator(_pattern)]] = Field(
        list(DEFAULT_USER_NAMESPACES),
        description="Where a user's items are, for erasure and export. * matches one label.",
        examples=[list(DEFAULT_USER_NAMESPACES)],
    )
    index_fields: Annotated[list[str], Field(max_length=MAX_INDEX_FIELDS)] | None = Field(
        None,
        description="The fields of a value that are searched. Unset, all of them.",
        examples=[["text"]],
    )
    embed: Any = Field(
        None,
        description="An embedder for the store alone, in any form that `embed` takes.",
        examples=["openai:text-embedding-3-small"],
    )

    @model_validator(mode="before")
    @classmethod
    def _with_server_block(cls, given: dict[str, Any]) -> dict[str, Any]:
        return _server_settings() | {name: v for name, v in given.items() if v is not None}


class _Ttl(BaseModel):
    default_ttl: _Positive | None = None
    refresh_on_read: bool | None = None
    sweep_interval_minutes: _Positive | None = None


class _Index(BaseModel):
    embed: str | None = None
    fields: list[str] | None = None


class _Block(BaseModel):
    ttl: _Ttl | None = None
    index: _Index | None = None


def _server_settings() -> dict[str, Any]:
    """The server leaves `ttl` and `index` to a custom store, and passes them in a variable."""
    try:
        block = parsed(_Block, json.loads(os.environ.get("LANGGRAPH_STORE") or "{}"), "store")
    except ValueError as error:
        raise ConfigError(f"In langgraph.json (LANGGRAPH_STORE): {error}") from None
    ttl, index = block.ttl or _Ttl(), block.index or _Index()
    found = {
        "ttl_days": ttl.default_ttl and ttl.default_ttl / MINUTES_PER_DAY,
        "refresh_on_read": ttl.refresh_on_read,
        "sweep_interval": ttl.sweep_interval_minutes and ttl.sweep_interval_minutes * 60,
        "index_fields": index.fields or None,
        "embed": index.embed,
    }
    return {name: value for name, value in found.items() if value is not None}
