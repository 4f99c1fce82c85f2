"""What the rules make of a memory's own text."""

from collections.abc import Callable
from dataclasses import replace

from ..language.lessons import Lesson
from ..service import UserMemoryService


def reread(service: UserMemoryService) -> Callable[[str], Lesson]:
    """A function from a memory's text to its key, its settings and whether it stands."""

    def lesson_of(content: str) -> Lesson:
        from .rules import as_lesson, by_rules

        learned = by_rules(content)
        sets = learned.preferences | ({"name": learned.name} if learned.name else {})
        stands = any(x.grammar and x.grammar.stands(content) for x in service.languages)
        return replace(as_lesson(content), sets=sets, stands=stands)

    return lesson_of
