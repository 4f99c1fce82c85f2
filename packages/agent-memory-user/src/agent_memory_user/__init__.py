"""What an agent knows about each user: memories, profile, preferences and past sessions."""

from .plugin import UserMemoryPlugin
from .records import MemoryEntry, Preferences, Profile, Session, Source, Turn
from .user import UserMemory

__all__ = [
    "MemoryEntry",
    "Preferences",
    "Profile",
    "Session",
    "Source",
    "Turn",
    "UserMemory",
    "UserMemoryPlugin",
]
