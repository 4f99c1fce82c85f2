"""A question with the SQL that answered it."""

import hashlib
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime

from agent_memory import InvalidInput
from agent_memory.limits import checked_text

MAX_QUESTION = 2_000
MAX_SQL = 20_000


@dataclass(frozen=True)
class Pattern:
    """`uses` counts how often the question was recorded; `sql` is from the last time."""

    id: str
    question: str
    sql: str
    uses: int
    last_used: datetime


def new_pattern(question: object, sql: object, uses: int, last_used: datetime) -> Pattern:
    asked = _filled(question, "The question", MAX_QUESTION)
    statement = _filled(sql, "The SQL", MAX_SQL)
    return Pattern(_id_of(asked), asked, statement, uses, last_used.astimezone(UTC))


def _filled(value: object, what: str, max_length: int) -> str:
    if not (text := checked_text(value, what, max_length).strip()):
        raise InvalidInput(f"{what} must not be blank.")
    return text


def _id_of(question: str) -> str:
    """The same for a question in another case, width or spacing, or with another final mark."""
    words = unicodedata.normalize("NFKC", question).casefold().split()
    return hashlib.sha256(" ".join(words).rstrip("?!.。 ").encode()).hexdigest()[:16]
