"""The parts of a turn that no model may see, as the column `withheld` lists them.

A turn's text never changes, so spans that were found outside a write still fit inside it, and
those of two writers add up. The column `shown` holds what they leave.
"""

from collections.abc import Iterable
from typing import NamedTuple

SECRET = "secret"
"""A sentence that gives a secret away."""
VALUE = "value"
"""The secret itself."""
FORGOTTEN = "forgotten"
REQUEST = "request"
"""A request to forget, and what it is about in the same message."""
REPLY = "reply"
"""It answers or repeats what is withheld."""
NEXT = "next"
"""A request that also covers the user's next message."""
OFF_RECORD = "off record"
"""It covers the rest of the conversation too."""
UNREVIEWED = "unreviewed"
"""A turn of format 1, which the operator has yet to let in."""

END = 2**31 - 1


class Span(NamedTuple):
    """Its cause is one of the words above, or the id of a memory that has ended."""

    start: int
    stop: int
    cause: str


def whole(cause: str) -> Span:
    return Span(0, END, cause)


def left(text: str, spans: Iterable[Span]) -> str | None:
    """The text less these spans, or `None` if that is all of it."""
    kept, at = [], 0
    for start, stop, _ in sorted(span for span in spans if span.start < span.stop):
        if at < start:
            piece = text[at:start]
            kept.append(piece if piece[-1:].isspace() or not piece[-1:].isalnum() else piece + "\n")
        at = max(at, stop)
    return "".join([*kept, text[at:]]) if at else None
