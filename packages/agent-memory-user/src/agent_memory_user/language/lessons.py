"""What a message teaches, as plain data to apply in one transaction."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime

from .text import whole

IMPORTANCE = {"fact": 0.6, "preference": 0.8, "instruction": 0.8}


@dataclass(frozen=True)
class Lesson:
    """A memory to store. It supersedes the one with its `key`, and the one that it `replaces`.

    Attributes:
        stands: It is an allergy, a health need, a diet or a standing instruction.
        sets: The settings that it makes: `name`, and preferences by their names.
        only_after: It is stored only if the memory with its key has these words. A move "from
            Nokia to Siemens" changes the job or the home, whichever was Nokia.
    """

    content: str
    category: str = "fact"
    importance: float = IMPORTANCE["fact"]
    key: str | None = None
    tags: tuple[str, ...] = ()
    replaces: str | None = None
    expires_at: datetime | None = None
    stands: bool = False
    sets: dict[str, object] = field(default_factory=dict)
    only_after: str = ""


@dataclass(frozen=True)
class Retraction:
    """The memory with this key has stopped being true, if it has the words `mentioning`."""

    key: str
    mentioning: str = ""

    def covers(self, key: str | None, content: str) -> bool:
        """Whether it is about this memory: leaving Paris says nothing of a home in Lyon."""
        return key == self.key and bool(
            not self.mentioning or whole(self.mentioning).search(content)
        )


@dataclass(frozen=True)
class Correction:
    """A mistake in something said before: "sorry, 41 not 14".

    Attributes:
        right: What was meant.
        wrong: What was written, if the user repeats it.
        about: The user's words for the fact, as in "the cellar is 41, not 14".
        admitted: Whether the user marks it as a correction, with "sorry", "typo" or a star.
    """

    right: str
    wrong: str = ""
    about: str = ""
    admitted: bool = False


@dataclass
class Learned:
    """All that a message teaches. What ends is applied first, then lessons, then corrections.

    Attributes:
        ended: The ids of memories that have stopped being true.
        preferences: What feedback on a reply sets. No memory is made of it.
    """

    lessons: list[Lesson] = field(default_factory=list)
    retractions: list[Retraction] = field(default_factory=list)
    corrections: list[Correction] = field(default_factory=list)
    ended: list[str] = field(default_factory=list)
    preferences: dict[str, object] = field(default_factory=dict)
