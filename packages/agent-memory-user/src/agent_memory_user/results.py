"""What `UserMemory` returns. Every time is an aware datetime in UTC."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal


@dataclass(frozen=True)
class Source:
    """Where a memory came from."""

    by: Literal["rules", "extractor", "tool", "api", "import"]
    session_id: str | None = None
    turn_id: str | None = None


@dataclass(frozen=True)
class MemoryEntry:
    """One thing that is known of a user."""

    id: str
    content: str
    category: str
    importance: float
    tags: list[str]
    metadata: dict[str, Any]
    key: str | None
    access_count: int
    created_at: datetime
    last_accessed: datetime | None
    """When it was last recalled or said again."""
    expires_at: datetime | None
    superseded_at: datetime | None
    """When it stopped being true; `None` while it is current."""
    score: float | None = None
    """How well it matches the query, if there was one. Comparable within one result only."""
    agent: str | None = None
    """The agent whose memory it is; `None` if it is general."""
    source: Source | None = None
    """Where it was first said; `None` if it was stored before sources were kept."""


@dataclass(frozen=True)
class Turn:
    """One message of a session."""

    id: str
    session_id: str
    speaker: str
    text: str
    at: datetime
    agent: str | None = None


@dataclass(frozen=True)
class Session:
    """One conversation, with the times of its first and last turns."""

    session_id: str
    turn_count: int
    started_at: datetime
    updated_at: datetime


@dataclass(frozen=True)
class Profile:
    """Who a user is."""

    user_id: str
    created_at: datetime
    name: str | None = None
    context: dict[str, Any] | str = field(default_factory=dict)
    """Background for every prompt, as named values or as free text."""
    summary: str = ""
    """What `set_summary` was last given or, with none, what the extractor keeps."""
    interaction_count: int = 0
    last_interaction: datetime | None = None


@dataclass(frozen=True)
class Preferences:
    """How a user wants to be answered."""

    language: str = "zh-CN"
    timezone: str = "UTC"
    response_style: str = "professional"
    max_response_length: int = 1000
    preferred_formats: list[str] = field(default_factory=lambda: ["markdown"])
    notification_settings: dict[str, Any] = field(default_factory=dict)
    custom_settings: dict[str, Any] = field(default_factory=dict)
