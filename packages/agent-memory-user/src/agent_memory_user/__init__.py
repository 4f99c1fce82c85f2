"""What an agent knows about each user: memories, profile, preferences and past sessions."""

from .inspection import Explained, Inspection, PromptLine, Sent, TurnRecord
from .plugin import UserMemoryPlugin
from .prompt.left_out import LeftOut
from .results import MemoryEntry, Preferences, Profile, Session, Source, Turn
from .tables.overviews import Correction, Extent, Overview, Proposal
from .user import UserMemory

__all__ = [
    "Correction",
    "Explained",
    "Extent",
    "Inspection",
    "LeftOut",
    "MemoryEntry",
    "Overview",
    "Preferences",
    "Profile",
    "PromptLine",
    "Proposal",
    "Sent",
    "Session",
    "Source",
    "Turn",
    "TurnRecord",
    "UserMemory",
    "UserMemoryPlugin",
]
