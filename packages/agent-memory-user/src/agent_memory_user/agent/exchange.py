"""Finding the current exchange in a thread's messages."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from langchain_core.messages import AnyMessage, HumanMessage, SystemMessage

from ..limits import MAX_TURN

_QUERY_EDGE = 1000


class Said(NamedTuple):
    """A turn to record. Its id is the same however often a run is retried or resumed."""

    source_id: str
    speaker: str
    text: str


def latest_from_user(messages: Sequence[AnyMessage]) -> list[Said]:
    """The user's last messages in a row: there are several when a run failed before its reply."""
    run: list[AnyMessage] = []
    for message in reversed(messages):
        if _is_typed(message):
            run.append(message)
        elif run and not isinstance(message, SystemMessage):
            break
    # A client that retries sends the same words again, under a new id.
    by_text: dict[str, Said] = {}
    for message in reversed(run):
        if text := text_of(message):
            digest = hashlib.sha256(f"{message.id}\n{text}".encode()).hexdigest()
            by_text.setdefault(text, Said(digest[:32], "user", text))
    return list(by_text.values())


def was_summarized_away(messages: Sequence[AnyMessage]) -> bool:
    """Whether a summary has taken the place of every message of the user's."""
    return bool(messages) and _is_summary(messages[0]) and not any(map(_is_typed, messages))


def query_of(messages: Sequence[AnyMessage]) -> str:
    """What to look memories up by. In a long message, the question is at one end or the other."""
    asked = (text_of(m) for m in reversed(messages) if isinstance(m, HumanMessage))
    text = next(filter(None, asked), "")
    if len(text) <= 2 * _QUERY_EDGE:
        return text
    return f"{text[:_QUERY_EDGE]}\n{text[-_QUERY_EDGE:]}"


def text_of(message: AnyMessage) -> str:
    """A message's words as they can be stored, without its images, files or reasoning."""
    blocks = [message.content] if isinstance(message.content, str) else message.content
    parts = (
        block if isinstance(block, str) else block.get("text", "")
        for block in blocks
        if isinstance(block, str) or block.get("type") in ("text", "input_text")
    )
    return "\n".join(parts).strip()[:MAX_TURN].encode(errors="replace").decode()


def _is_typed(message: AnyMessage) -> bool:
    return isinstance(message, HumanMessage) and not _is_summary(message)


def _is_summary(message: AnyMessage) -> bool:
    """LangChain's middleware writes its summaries as human messages, and marks them so."""
    return "lc_source" in message.additional_kwargs
