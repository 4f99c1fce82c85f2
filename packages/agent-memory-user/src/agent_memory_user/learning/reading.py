"""What the rules make of a message, and which part of that waits for an extractor."""

from collections.abc import Callable
from functools import partial

from ..forgetting import showable
from ..language import Languages
from ..language.lessons import Learned, Lesson
from ..language.markup import without_recalled
from ..language.text import LONGEST_MESSAGE, sentences
from ..service import UserMemoryService
from .rules import lesson_of, read_message


def readable(languages: Languages, message: str) -> str:
    """The part of a message to learn from: the user's first whole sentences, less any secrets."""
    message = without_recalled(message).strip()
    if len(message) > LONGEST_MESSAGE:
        message = "".join(sentences(message[: LONGEST_MESSAGE + 1])[:-1])
    return showable(message, languages).strip()


def read(languages: Languages, message: str, feedback: str = "") -> Learned:
    feedback = feedback and readable(languages, feedback)
    return read_message(languages, readable(languages, message), feedback)


def reread(service: UserMemoryService) -> Callable[[str], Lesson]:
    """A function from a memory's text to its key, its settings and whether it stands."""
    return partial(lesson_of, service.languages)


def split(learned: Learned) -> tuple[Learned, Learned]:
    """What does not wait for an extractor, and what does.

    The name, the preferences and instructions hold at once. So do corrections, or a mistake would
    stay in the prompt. They are made again later, for what was still waiting.
    """
    now = Learned(corrections=learned.corrections, preferences=learned.preferences)
    later = Learned(corrections=learned.corrections)
    for lesson in learned.lessons:
        is_urgent = lesson.sets or lesson.category == "instruction"
        (now if is_urgent else later).lessons.append(lesson)
    for retraction in learned.retractions:
        (now if retraction.key.startswith("answers:") else later).retractions.append(retraction)
    return now, later
