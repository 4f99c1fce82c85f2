"""What the extractor answers, and what of that is believed."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from ..forgetting.requests import showable
from ..forgetting.secrets import holds_secret
from ..language.lessons import IMPORTANCE, Learned, Lesson
from ..language.text import keywords
from ..results import MemoryEntry
from .question import LONGEST_MEMORY, Question

MOST_CHANGES = 20
"""For each message."""

LONGEST_SUMMARY = 2000

IN_WORDS = """\
Answer with JSON alone, in this form. Leave out the fields that do not apply.
{"changes": [{"action": "add|supersede|end|merge", "message": 1, "content": "…", "category": \
"fact|preference|skill|context", "supersedes": "the known memory's id", "expires": "YYYY-MM-DD"}], \
"summary": null}"""

_CATEGORIES = ("fact", "preference", "skill", "context")
_THINKING = re.compile(r"\A.*</think(?:ing)?>", re.DOTALL)
_OPENING = re.compile(r'\{\s*"|\[\s*[{\]]')


def _word(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _category(value: object) -> object:
    return _word(value) if _word(value) in _CATEGORIES else None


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
    category: Annotated[
        Literal["fact", "preference", "skill", "context"] | None, BeforeValidator(_category)
    ] = None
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


def believed(given: MemoryChanges, question: Question) -> Answer:
    """Without secrets, overlong texts, and changes to memories that were not shown."""
    known = {str(number): entry for number, entry in enumerate(question.known, 1)}
    new = question.new
    learned: dict[int, Learned] = defaultdict(Learned)
    for change in given.changes[: MOST_CHANGES * len(new)]:
        old = known.get(change.supersedes or "") if change.action != "add" else None
        content = " ".join((change.content or "").split())
        number = change.message if change.message in new else None
        number = number or _likeliest(question, content or (old.content if old else ""))
        expires_at = _end_of(change.expires, new[number].at.astimezone(question.zone))
        if change.action == "end":
            learned[number].ended += [old.id] if old else []
        elif change.action == "merge" and old:
            learned[number].lessons.append(_again(old, expires_at))
        elif change.action != "nothing" and _is_storable(content):
            learned[number].lessons.append(_lesson(content, change.category, old, expires_at))
    return Answer(learned, "" if question.summary is None else _summary(given.summary or ""))


def _summary(given: str) -> str:
    text = " ".join(showable(given).split())
    return text if len(text) <= LONGEST_SUMMARY and text.lower() not in ("null", "none") else ""


def _is_storable(content: str) -> bool:
    return 0 < len(content) <= LONGEST_MEMORY and not holds_secret(content)


def _likeliest(question: Question, content: str) -> int:
    """The message that shares most words with a memory, for a model that named none."""
    words, new = keywords(content), question.new
    return max(new, key=lambda number: (len(words & keywords(new[number].text)), number))


def _end_of(day: str | None, said_at: datetime) -> datetime | None:
    """The end of that day in the user's time zone, unless it was over when they spoke."""
    with suppress(ValueError, OverflowError):
        next_day = date.fromisoformat((day or "").strip()[:10]) + timedelta(days=1)
        end = datetime.combine(next_day, time(), said_at.tzinfo)
        return end if end > said_at and end.year < 9000 else None
    return None


def _again(old: MemoryEntry, expires_at: datetime | None) -> Lesson:
    """A repeat, which merges into the memory and becomes one more of its sources."""
    until = expires_at or old.expires_at
    return Lesson(old.content, old.category, old.importance, old.key, (), old.id, until)


def _lesson(
    content: str, category: str | None, old: MemoryEntry | None, expires_at: datetime | None
) -> Lesson:
    from .rules import as_lesson  # Importing the rules compiles their patterns.

    ruled = as_lesson(content)
    category = category or (old or ruled).category
    # A month in Rome must not take the place of a home.
    key = None if expires_at else ruled.key
    return replace(
        ruled,
        category=category,
        importance=IMPORTANCE.get(category, IMPORTANCE["fact"]),
        key=key or (old.key if old else None),
        replaces=old.id if old else None,
        expires_at=expires_at,
    )
