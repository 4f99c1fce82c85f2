"""The settings: `AgentMemory(sql_patterns={...})`, or `[sql_patterns]` in agent-memory.toml."""

from pydantic import BaseModel, Field


class Settings(BaseModel):
    patterns_in_prompt: int = Field(
        default=3, ge=0, le=100, description="The most patterns that one prompt gets."
    )
    max_patterns_per_user: int | None = Field(
        default=None,
        gt=0,
        examples=[500],
        description="Past this many, a user's least recently recorded patterns go.",
    )
    ttl_days: float | None = Field(
        default=None,
        gt=0,
        allow_inf_nan=False,
        examples=[180],
        description="A sweep deletes the patterns that were last recorded this long ago.",
    )
