"""A compact LangGraph checkpointer that keeps users apart."""

from typing import TYPE_CHECKING

from agent_memory import lazy_exports

from .errors import NotYourThread, ThreadBusy, ThreadDamaged, ThreadErased
from .plugin import CheckpointerPlugin
from .server import get_checkpointer  # Not lazy: the server looks in the module's `__dict__`.
from .views import (
    CheckpointInfo,
    Page,
    PendingInterrupt,
    StoppedThreads,
    TaskError,
    ThreadInfo,
    ThreadState,
)

if TYPE_CHECKING:
    from .saver import Checkpointer
else:  # Hidden from a type checker, which would accept any name for its sake.
    __getattr__ = lazy_exports(__name__, {"Checkpointer": ".saver"})

__all__ = [
    "CheckpointInfo",
    "Checkpointer",
    "CheckpointerPlugin",
    "NotYourThread",
    "Page",
    "PendingInterrupt",
    "StoppedThreads",
    "TaskError",
    "ThreadBusy",
    "ThreadDamaged",
    "ThreadErased",
    "ThreadInfo",
    "ThreadState",
    "get_checkpointer",
]
