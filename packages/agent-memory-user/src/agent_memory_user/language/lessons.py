"""What a turn teaches, as plain data to apply in one transaction."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from datetime import datetime

from .text import whole

IMPORTANCE = {"fact": 0.6, "preference": 0.8, "instruction": 0.8}

PURSUITS = ("plays:", "habit:", "learning:", "uses:", "like:")
"""How the keys begin of what a user can give up."""

_NEGATIVE = re.compile(r"n't\b|\b(?:not?|never|hate|dislike|quit|stopped|gave up)\b|不|讨厌|戒")
_COMPANY_FORM = re.compile(r",? (?:inc|corp|ltd|llc|gmbh|co)\.?$|(?:有限)?公司$", re.IGNORECASE)


@dataclass(frozen=True)
class Lesson:
    """A memory to store. It supersedes the one with its `key`, and the one that it `replaces`.

    Attributes:
        stands: It is an allergy, a health need, a diet or a standing instruction.
        sets: The settings that it makes: `name`, and preferences by their names.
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


@dataclass(frozen=True)
class Retraction:
    """The memory under `key` has stopped being true, provided that it speaks of `mentioning`."""

    key: str
    mentioning: str = ""

    def covers(self, content: str) -> bool:
        """Whether this is about the memory: leaving Paris says nothing of a home in Lyon."""
        if name := _COMPANY_FORM.sub("", self.mentioning):
            return bool(whole(name).search(content))
        # Giving up coffee leaves "I don't drink coffee" as true as it was.
        return not (self.key.startswith(PURSUITS) and _NEGATIVE.search(content))


@dataclass(frozen=True)
class Switch:
    """A move "from Nokia to Siemens". Only what is known can tell a job from a home.

    Attributes:
        options: Each is what would end, and what would be true instead. The first whose memory
            exists is taken.
        otherwise: A lesson of the same message that is needless if one is taken.
    """

    options: tuple[tuple[Retraction, Lesson], ...]
    otherwise: Lesson | None = None


@dataclass(frozen=True)
class Correction:
    """A slip in something said before: "sorry, 41 not 14".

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
    """All that a turn teaches. What ends is applied first, then lessons, in order.

    Attributes:
        ended: The ids of memories that have stopped being true.
    """

    lessons: list[Lesson] = field(default_factory=list)
    retractions: list[Retraction] = field(default_factory=list)
    switches: list[Switch] = field(default_factory=list)
    corrections: list[Correction] = field(default_factory=list)
    ended: list[str] = field(default_factory=list)
    preferences: dict[str, object] = field(default_factory=dict)
    name: str | None = None

    def add(self, lesson: Lesson) -> None:
        """Add a lesson, in place of an earlier one that it repeats or corrects."""
        identity = lesson.key or lesson.content
        self.lessons = [old for old in self.lessons if (old.key or old.content) != identity]
        self.lessons.append(lesson)

    def retract(self, retraction: Retraction) -> None:
        """Add a retraction, which also takes back what was said earlier in the same message."""
        self.lessons = [old for old in self.lessons if not _takes_back(retraction, old)]
        self.retractions.append(retraction)

    def switch(self, switch: Switch) -> None:
        """Add a switch, or settle it if the same message said what is left behind."""
        for retraction, lesson in switch.options:
            if any(_takes_back(retraction, old) for old in self.lessons):
                return self.take(switch, retraction, lesson)
        return self.switches.append(switch)

    def take(self, switch: Switch, retraction: Retraction, lesson: Lesson) -> None:
        """Settle a switch for one of its options."""
        self.lessons = [old for old in self.lessons if old != switch.otherwise]
        self.retract(retraction)
        self.add(lesson)

    def update(self, later: Learned) -> None:
        """Add what was learned later, which wins where the two differ."""
        for retraction in later.retractions:
            self.retract(retraction)
        for lesson in later.lessons:
            self.add(lesson)
        for switch in later.switches:
            self.switch(switch)
        self.corrections += later.corrections
        self.ended += later.ended
        self.preferences.update(later.preferences)
        self.name = later.name or self.name

    def split(self) -> tuple[Learned, Learned]:
        """What does not wait for an extractor, and what does.

        The name and the preferences hold at once, with the memories through which they are undone.
        So do corrections, or a slip would stay in the prompt.
        """
        now = Learned(corrections=self.corrections, preferences=self.preferences, name=self.name)
        later = Learned(switches=self.switches, corrections=self.corrections)
        for lesson in self.lessons:
            (now if _sets_the_profile(lesson.key) else later).lessons.append(lesson)
        for retraction in self.retractions:
            (now if _sets_the_profile(retraction.key) else later).retractions.append(retraction)
        return now, later


def _sets_the_profile(key: str | None) -> bool:
    return key in ("name", "timezone") or (key or "").startswith("answers:")


def _takes_back(retraction: Retraction, lesson: Lesson) -> bool:
    return lesson.key == retraction.key and retraction.covers(lesson.content)
