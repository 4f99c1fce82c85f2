"""All that this package reads of LangGraph's private names. A test fails when they change."""

from collections.abc import Mapping
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver


def saver_of(config: Mapping[str, Any]) -> BaseCheckpointSaver[Any] | None:
    """The checkpointer of the graph that is running."""
    saver = (config.get("configurable") or {}).get("__pregel_checkpointer")
    return saver if isinstance(saver, BaseCheckpointSaver) else None


def step_began_at(config: Mapping[str, Any]) -> float | None:
    """When the running node was first tried, in seconds since 1970."""
    runtime = (config.get("configurable") or {}).get("__pregel_runtime")
    began: float | None = getattr(
        getattr(runtime, "execution_info", None), "node_first_attempt_time", None
    )
    return began
