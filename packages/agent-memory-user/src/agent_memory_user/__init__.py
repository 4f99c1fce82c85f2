"""What an agent knows about each user: memories, profile, preferences and past sessions."""

from .inspection import Inspection, PromptLine, Sent, TurnRecord
from .plugin import UserMemoryPlugin
from .results import MemoryEntry, Preferences, Profile, Session, Source, Turn
from .tables.overviews import Overview
from .user import UserMemory

__all__ = [
    "Inspection",
    "MemoryEntry",
    "Overview",
    "Preferences",
    "Profile",
    "PromptLine",
    "Sent",
    "Session",
    "Source",
    "Turn",
    "TurnRecord",
    "UserMemory",
    "UserMemoryPlugin",
]
