"""All that the store assumes of LangGraph beyond its public names."""

from collections.abc import Mapping
from types import FrameType
from typing import Any

NODE_RESULTS = "__pregel_ns_writes"
"""The first label of the namespaces in which a graph caches its nodes' results."""


def config_of_run(frame: FrameType) -> Mapping[str, Any] | None:
    """The config of the run, if this frame is a method of a run's loop."""
    caller = frame.f_locals.get("self")
    is_loop = type(caller).__module__.startswith("langgraph.")
    return getattr(caller, "config", None) if is_loop else None
