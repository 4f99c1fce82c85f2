"""The checkpointer's settings."""

import json
import os
import pkgutil
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from agent_memory import ConfigError


class CheckpointerSettings(BaseModel):
    """Given as `AgentMemory(checkpointer={...})`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    ttl_days: float | None = Field(
        None, gt=0, description="Days after its last write that a thread expires.", examples=[30]
    )
    ttl_strategy: Literal["delete", "keep_latest"] = Field(
        "delete", description="Whether an expired thread goes whole, or keeps its latest state."
    )
    sweep_interval: float = Field(600, gt=0, description="Seconds between sweeps.")
    compact: bool = Field(
        True, description="Store each message once. If false, write the stock saver's rows."
    )
    owner_check: bool = Field(True, description="Refuse a thread to all users but its owner.")
    busy_timeout: float = Field(
        30, ge=0, description="Seconds that a run waits for another on the same thread."
    )
    cache_mb: float = Field(
        16, ge=0, description="Megabytes of recent threads to keep in memory, for speed."
    )
    import_types: list[str] = Field(
        [],
        description='Classes that an imported thread may hold, beside the safe ones. "*" is all.',
        examples=[["my_app.state.Ticket"]],
    )
    serde: Any = Field(
        None,
        description='A LangGraph serializer, or "module:attr" naming one.',
        examples=["my_app.security:serde"],
        repr=False,
    )

    @model_validator(mode="before")
    @classmethod
    def _fill_from_server(cls, given: dict[str, Any]) -> dict[str, Any]:
        return given | {name: v for name, v in _server_ttl().items() if given.get(name) is None}

    @field_validator("serde")
    @classmethod
    def _load_serde(cls, serde: Any) -> Any:
        if isinstance(serde, str):
            try:
                serde = pkgutil.resolve_name(serde)
            except (ImportError, AttributeError) as error:
                raise ValueError(f"it cannot be imported ({error})") from error
        usable = hasattr(serde, "dumps_typed") or hasattr(serde, "dumps")
        if serde is not None and (isinstance(serde, type) or not usable):
            raise ValueError("it must be an object with dumps_typed and loads_typed")
        return serde


def _server_ttl() -> dict[str, Any]:
    """The `ttl` block of `langgraph.json`, which the server passes on but does not apply."""
    try:
        block = json.loads(os.environ.get("LANGGRAPH_CHECKPOINTER") or "{}").get("ttl") or {}
        minutes, interval = block.get("default_ttl"), block.get("sweep_interval_minutes")
        found = {
            "ttl_days": minutes and minutes / (24 * 60),
            "sweep_interval": interval and float(interval) * 60,
            "ttl_strategy": block.get("strategy"),
        }
    except (AttributeError, TypeError, ValueError):
        raise ConfigError(
            "checkpointer.ttl in langgraph.json (the variable LANGGRAPH_CHECKPOINTER) must be an "
            "object whose default_ttl and sweep_interval_minutes are numbers of minutes."
        ) from None
    return {name: value for name, value in found.items() if value}
