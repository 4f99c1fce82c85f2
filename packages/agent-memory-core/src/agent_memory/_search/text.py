"""Text that is ready to be indexed or searched for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .._logging import get_logger
from .._twins import offload
from ..limits import MAX_QUERY_LENGTH, checked_text
from .terms import terms

if TYPE_CHECKING:
    from .embedder import Embedder

log = get_logger("agent_memory")

_LONGEST_DOCUMENT = 64 * 2**20
_QUICK = 20_000
"""Up to this many characters, splitting holds a loop up no longer than a worker's turn would."""


@dataclass(frozen=True, slots=True)
class Text:
    """What `Index.prepare` returns. False when the text is blank."""

    text: str = field(repr=False)
    terms: Sequence[str] = field(repr=False)
    vector: bytes | None = field(default=None, repr=False)
    """Of unit length, as little-endian float32."""
    embedder: bytes | None = None
    """The fingerprint of what made the vector."""
    others: tuple[Text, ...] = field(default=(), repr=False)
    """The same query from other embedders, for indexes that have their own."""

    def __str__(self) -> str:
        return self.text

    def __bool__(self) -> bool:
        return bool(self.text.strip())


async def prepare(embedder: Embedder | None, texts: Sequence[str], *, query: bool) -> list[Text]:
    """Words and vectors. If the embedder fails, words alone: nothing is refused for that."""
    what, limit = ("The query", MAX_QUERY_LENGTH) if query else ("The text", _LONGEST_DOCUMENT)
    size = sum(len(checked_text(text, what, limit)) for text in texts)

    def split() -> list[Text]:
        return [Text(text, terms(text)) for text in texts]

    prepared = split() if size <= _QUICK else await offload(split)
    try:
        return prepared if embedder is None else await with_vectors(embedder, prepared, query=query)
    except Exception as error:
        log_failure(error)
        return prepared


def advice(error: BaseException) -> str:
    """Which setting may fix a failure to embed."""
    is_slow = isinstance(error, TimeoutError)
    return "If it is only slow, raise the setting embed_timeout." if is_slow else ""


def log_failure(error: BaseException) -> None:
    # Its message may quote the text, so only its type is logged.
    hint = {"hint": found} if (found := advice(error)) else {}
    log.warning("embedder_failed", error=type(error).__name__, fix="agent-memory reindex", **hint)


async def with_vectors(embedder: Embedder, texts: list[Text], *, query: bool) -> list[Text]:
    worded = [text.text for text in texts if text]
    if not worded:
        return texts
    vectors, fingerprint = await embedder.embed(worded, query=query)
    rows = iter(vectors)
    return [
        Text(text.text, text.terms, vector, fingerprint)
        if text and (vector := next(rows))
        else text
        for text in texts
    ]
