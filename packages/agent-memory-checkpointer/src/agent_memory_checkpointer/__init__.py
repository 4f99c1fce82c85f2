"""A compact LangGraph checkpointer that keeps users apart."""

from typing import TYPE_CHECKING

from agent_memory import lazy_exports

from .errors import NotYourThread, ThreadBusy, ThreadDamaged
from .plugin import CheckpointerPlugin
from .server import get_checkpointer  # Not lazy: the server looks in the module's `__dict__`.
from .tables.threads import ThreadInfo

if TYPE_CHECKING:
    from .saver import Checkpointer

__all__ = [
    "Checkpointer",
    "CheckpointerPlugin",
    "NotYourThread",
    "ThreadBusy",
    "ThreadDamaged",
    "ThreadInfo",
    "get_checkpointer",
]

__getattr__ = lazy_exports(__name__, {"Checkpointer": ".saver"})
