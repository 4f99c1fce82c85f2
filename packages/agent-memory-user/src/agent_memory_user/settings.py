"""The settings of the plugin, given as `AgentMemory(user_memory={...})`."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

from . import preferences
from .inputs import MANY


class UserMemorySettings(BaseModel):
    """With none of them set, no memory is evicted and only those with `expires_at` expire."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    max_memories_per_user: int | None = Field(
        None,
        gt=0,
        le=MANY,
        description="Past this many, a user's least important and least used memories go.",
        examples=[500],
    )
    auto_cleanup_threshold: float | None = Field(
        None,
        ge=0,
        le=1,
        description="A sweep drops long-unused memories whose importance is under this.",
        examples=[0.1],
    )
    auto_cleanup_days: float = Field(
        30, gt=0, le=36_500, description="The days without use that count as long."
    )
    max_versions: int | None = Field(
        None,
        gt=0,
        le=MANY,
        description="The most versions that are kept of one memory, the present one included.",
        examples=[10],
    )
    turn_ttl_days: float | None = Field(
        None, gt=0, le=36_500, description="The days after which a turn expires.", examples=[365]
    )
    erase_deleted_threads: bool = Field(
        False, description="Whether deleting a thread also deletes its turns and what they taught."
    )
    sweep_interval: float = Field(3600, gt=0, description="The seconds between sweeps.")
    default_preferences: dict[str, Any] = Field(
        default_factory=dict,
        description="The preferences of users who have not set their own.",
        examples=[{"language": "en", "timezone": "UTC"}],
    )
    extractor: Any = Field(
        None,
        description="A LangChain chat model, or its name, to learn with. Unset, rules are used.",
        examples=["openai:gpt-4o-mini"],
    )

    extractor_instructions: str = Field(
        "",
        max_length=10_000,
        description="What this application wants the extractor to keep, beside the usual.",
        examples=["Also keep the user's order numbers."],
    )
    extract_in_background: bool = Field(
        False, description="Whether turns are learned together later, so that no run waits."
    )

    @field_validator("default_preferences")
    @classmethod
    def _valid_preferences(cls, given: dict[str, Any]) -> dict[str, Any]:
        return preferences.changed({}, preferences.changes(given))

    @field_validator("extractor")
    @classmethod
    def _model_or_name(cls, given: object) -> object:
        if given is None or hasattr(given, "invoke") or (isinstance(given, str) and given.strip()):
            return given
        raise ValueError("give a LangChain chat model, or its name as PROVIDER:MODEL")
