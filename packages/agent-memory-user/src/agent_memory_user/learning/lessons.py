"""What one turn teaches, as plain data for `UserMemory` to apply in one transaction."""

from __future__ import annotations

from dataclasses import dataclass, field

IMPORTANCE = {"fact": 0.6, "preference": 0.8}


@dataclass(frozen=True)
class Lesson:
    """A memory to store. It supersedes the one with its `key`, and the one that it `replaces`."""

    content: str
    category: str = "fact"
    importance: float = IMPORTANCE["fact"]
    key: str | None = None
    tags: tuple[str, ...] = ()
    replaces: str | None = None


@dataclass(frozen=True)
class Retraction:
    """The memory under `key` has stopped being true, provided that it speaks of `mentioning`."""

    key: str
    mentioning: str = ""

    def covers(self, content: str) -> bool:
        """Whether this is about the memory: leaving Paris says nothing of a home in Lyon."""
        return self.mentioning.casefold() in content.casefold()


@dataclass
class Learned:
    """All that a turn teaches. Retractions apply first, then lessons, in order."""

    lessons: list[Lesson] = field(default_factory=list)
    retractions: list[Retraction] = field(default_factory=list)
    preferences: dict[str, object] = field(default_factory=dict)
    name: str | None = None

    def add(self, lesson: Lesson) -> None:
        """Add a lesson, in place of an earlier one that it repeats or corrects."""
        identity = lesson.key or lesson.content
        self.lessons = [old for old in self.lessons if (old.key or old.content) != identity]
        self.lessons.append(lesson)

    def retract(self, retraction: Retraction) -> None:
        """Add a retraction, which also takes back what was said earlier in the same message."""
        self.lessons = [
            old
            for old in self.lessons
            if not (old.key == retraction.key and retraction.covers(old.content))
        ]
        self.retractions.append(retraction)

    def update(self, later: Learned) -> None:
        """Add what was learned later, which wins where the two differ."""
        for retraction in later.retractions:
            self.retract(retraction)
        for lesson in later.lessons:
            self.add(lesson)
        self.preferences.update(later.preferences)
        self.name = later.name or self.name
