"""What the extractor answers, and what of that is believed."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, Field

from ...forgetting import holds_secret, showable
from ...language import Languages
from ...language.lessons import IMPORTANCE, Learned, Lesson
from ...language.text import sentences
from ...results import MemoryEntry
from ...tables.turns import TOOL, USER
from ..rules import lesson_of
from .question import LONGEST_MEMORY, Question

MOST_CHANGES = 20
"""For each message."""

LONGEST_SUMMARY = 2000

IN_WORDS = """\
Answer with JSON alone, in this form. Leave out the fields that do not apply.
{"changes": [{"action": "add|supersede|end|merge", "message": 1, "content": "…", "category": \
"fact|preference|instruction|skill|context", "stands": false, "supersedes": "the known memory's \
id", "expires": "YYYY-MM-DD"}], "summary": null}"""

Category = Literal["fact", "preference", "instruction", "skill", "context"]

_THINKING = re.compile(r"\A.*</think(?:ing)?>", re.DOTALL)
_OPENING = re.compile(r'\{\s*"|\[\s*[{\]]')


def _word(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _category(value: object) -> object:
    return _word(value) if _word(value) in get_args(Category) else None


def _is_yes(value: object) -> bool:
    return _word(value) in (True, "true", "yes")


def _digits(value: object) -> str | None:
    """An id, whether it comes as 3, "3", "#3" or [3]."""
    found = re.search(r"\d{1,9}", str(value))
    return found and found[0]


class Change(BaseModel):
    """One change to what is known of the user."""

    action: Annotated[
        Literal["add", "supersede", "end", "merge", "nothing"], BeforeValidator(_word)
    ]
    message: Annotated[int | None, BeforeValidator(_digits)] = Field(
        None, description="The id of the message that says it."
    )
    content: str | None = Field(None, description="The memory, in the user's own language.")
    category: Annotated[Category | None, BeforeValidator(_category)] = None
    stands: Annotated[bool, BeforeValidator(_is_yes)] = Field(
        False, description="True for an allergy, a health need, a diet or a standing instruction."
    )
    supersedes: Annotated[str | None, BeforeValidator(_digits)] = Field(
        None, description="The id of the known memory to supersede, end or merge with."
    )
    expires: str | None = Field(None, description="The last day on which it holds: YYYY-MM-DD.")


def _listed(value: object) -> object:
    """Some models write a tool's list as a string of JSON."""
    return json.loads(value) if isinstance(value, str) else [] if value is None else value


class MemoryChanges(BaseModel):
    """The changes that the user's messages call for. Often there are none."""

    changes: Annotated[list[Change], BeforeValidator(_listed)]
    summary: str | None = None


@dataclass(frozen=True)
class Answer:
    learned: dict[int, Learned]
    """By the number of the message."""
    summary: str


def parse(output: Any) -> MemoryChanges:
    """The changes in whatever a model gave: data, a tool call, or JSON among other words."""
    if calls := getattr(output, "tool_calls", None):
        output = calls[0]["args"]
    elif hasattr(output, "content"):
        output = str(output.text)
    if not isinstance(output, str):
        return MemoryChanges.model_validate(output, from_attributes=True)
    text, decoder = _THINKING.sub("", output), json.JSONDecoder(strict=False)
    # The first alone: if it was cut off, a piece from inside it must not pass for the whole.
    opening = _OPENING.search(text)
    found, _ = decoder.raw_decode(text, opening.start() if opening else 0)
    return MemoryChanges.model_validate({"changes": found} if isinstance(found, list) else found)


def believed(given: MemoryChanges, question: Question, languages: Languages) -> Answer:
    """Without secrets, overlong texts, what tools said, and changes to memories not shown."""
    known = {str(number): entry for number, entry in enumerate(question.known, 1)}
    new, origins = question.new, _Origins(question)
    learned: dict[int, Learned] = defaultdict(Learned)
    for change in given.changes[: MOST_CHANGES * len(new)]:
        old = known.get(change.supersedes or "") if change.action != "add" else None
        content = _plain(change.content)
        number = change.message if change.message in new else None
        number = number or _likeliest(question, content or (old.content if old else ""))
        expires_at = _end_of(change.expires, new[number].at.astimezone(question.zone))
        if change.action == "end":
            learned[number].ended += [old.id] if old else []
        elif change.action == "merge" and old:
            learned[number].lessons.append(_again(old, change, expires_at))
        elif change.action != "nothing" and _is_storable(content, languages):
            lesson = _lesson(lesson_of(languages, content), change, old, expires_at)
            if not origins.is_from_a_tool(content, strictly=lesson.category == "instruction"):
                learned[number].lessons.append(lesson)
    summary = "" if question.summary is None else _summary(given, origins, languages)
    return Answer(learned, summary)


class _Origins:
    """Whose words a text is made of. A model may believe a tool, whatever it is told."""

    def __init__(self, question: Question) -> None:
        said = [each for some in question.conversations for each in some]
        # What a tool gave back stands after the line of its call.
        calls = [each.text.partition("\n") for each in said if each.speaker == TOOL]
        own = [each.text for each in said if each.speaker == USER]
        own += [entry.content for entry in question.known]
        self._own = _words(*own) if calls else set()
        self._arguments = _words(*(call for call, _, _ in calls)) - self._own
        self._output = _words(*(output for _, _, output in calls)) - self._own

    def is_from_a_tool(self, text: str, *, strictly: bool = False) -> bool:
        """Arguments often say in other words what the user did, so a few of those may pass."""
        words = _words(text)
        allowed = 0 if strictly else len(words & self._own)
        return bool(words & self._output) or len(words & self._arguments) > allowed


def _words(*texts: str) -> set[str]:
    from agent_memory.search import characters, keywords, terms

    found = {word for text in texts for word in keywords(terms(text))}
    return {word for word in found if len(characters(word) or word) > 1}


def _plain(text: str | None) -> str:
    """On one line. Half of a surrogate pair raises an error: such an answer is broken."""
    return " ".join((text or "").encode().decode().split())


def _summary(given: MemoryChanges, origins: _Origins, languages: Languages) -> str:
    text = showable(_plain(given.summary), languages)
    if len(text) > LONGEST_SUMMARY or text.lower() in ("null", "none"):
        return ""
    return "".join(each for each in sentences(text) if not origins.is_from_a_tool(each)).strip()


def _is_storable(content: str, languages: Languages) -> bool:
    return 0 < len(content) <= LONGEST_MEMORY and not holds_secret(content, languages)


def _likeliest(question: Question, content: str) -> int:
    """The message that shares most words with a memory, for a model that named none."""
    words, new = _words(content), question.new
    return max(new, key=lambda number: (len(words & _words(new[number].text)), number))


def _end_of(day: str | None, said_at: datetime) -> datetime | None:
    """The end of that day in the user's time zone, unless it was over when they spoke."""
    with suppress(ValueError, OverflowError):
        next_day = date.fromisoformat((day or "").strip()[:10]) + timedelta(days=1)
        end = datetime.combine(next_day, time(), said_at.tzinfo)
        return end if end > said_at and end.year < 9000 else None
    return None


def _again(old: MemoryEntry, change: Change, expires_at: datetime | None) -> Lesson:
    """A repeat, which merges into the memory and becomes one more of its sources."""
    lesson = Lesson(old.content, old.category, old.importance, old.key, stands=change.stands)
    return replace(lesson, replaces=old.id, expires_at=expires_at or old.expires_at)


def _lesson(
    ruled: Lesson, change: Change, old: MemoryEntry | None, expires_at: datetime | None
) -> Lesson:
    category = change.category or (old or ruled).category
    if ruled.category == "instruction":
        category = ruled.category
    if expires_at:  # A month in Rome must not take the place of a home.
        ruled = replace(ruled, key=None, sets={})
    return replace(
        ruled,
        category=category,
        importance=IMPORTANCE.get(category, IMPORTANCE["fact"]),
        key=ruled.key or (old.key if old else None),
        replaces=old.id if old else None,
        expires_at=expires_at,
        stands=change.stands or ruled.stands or category == "instruction",
    )
