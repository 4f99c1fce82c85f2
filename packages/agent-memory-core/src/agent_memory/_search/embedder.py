"""An embedder as search uses it: in batches, each text once, and known by a fingerprint."""

import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

from cachetools import TTLCache

from .._concurrency import after_fork
from .._errors import ConfigError
from .._logging import get_logger
from .._twins import offload
from ..sql import chunks
from .calls import EmbedderCalls
from .sources import Method, Source

log = get_logger("agent_memory")

_LONGEST_INPUT = 6_000
"""Characters of a text that are embedded: providers refuse more than a few thousand tokens."""

# Changing either makes every stored vector stale.
_PROBE = (
    "On Monday 3 people drank coffee, walked a dog and took the train. 周一有人喝咖啡、坐火车。"
)
_BITS = 128

_NOISE_BITS = 10
"""A model and its 8-bit form differ in up to about 8 of the bits, and two models in about half."""

_SHORT = 100
"""No embedder refuses so few characters for their length."""

_TEXTS_PER_TIMEOUT = 32
"""A call with more texts than this gets that much more time."""

_SAME = 0.9999
"""A service's answers differ by rounding from call to call."""

_RECENT_TEXTS = 512
_RECENT_SECONDS = 300


class Embedder:
    def __init__(self, source: Source, batch_size: int, timeout: float) -> None:
        self._source, self._batch_size, self._timeout = source, batch_size, timeout
        self._calls = EmbedderCalls()
        self._fingerprint: bytes | None = None
        self._probe = b""
        self._symmetric = True if source.query is None else None
        self.after_fork()
        after_fork(self)

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        self.forget()

    def forget(self) -> None:
        """Drop the recent texts and their vectors. A call under way keeps none either."""
        self._recent: TTLCache[tuple[str, bool], bytes] = TTLCache(_RECENT_TEXTS, _RECENT_SECONDS)

    async def embed(self, texts: Sequence[str], *, query: bool) -> tuple[list[bytes | None], bytes]:
        """Unit vectors, and the fingerprint of the model. `None` for a text that it refuses."""
        recent, texts = self._recent, [text[:_LONGEST_INPUT] for text in texts]
        with self._lock:
            vectors = {text: vector for text in texts if (vector := recent.get((text, query)))}
            others = {text: vector for text in texts if (vector := recent.get((text, not query)))}
        if others.keys() - vectors.keys() and await self._is_symmetric():
            vectors |= others
        method, size = self._source.documents, self._batch_size
        if query and self._source.query:
            method, size = self._source.query, 1
        for batch in chunks([text for text in dict.fromkeys(texts) if text not in vectors], size):
            made = await self._vectors_in_parts(method, batch)
            if (known := self._fingerprint) and not all(_fits(known, v) for v in made.values()):
                self._fingerprint = None  # The model behind a service has changed.
                self.forget()
            vectors |= made
            with self._lock:
                recent.update({(text, query): vector for text, vector in made.items()})
        fingerprint = await self.fingerprint()
        if not all(_fits(fingerprint, vector) for vector in vectors.values()):
            self.forget()
            raise ValueError("The embedder must return vectors of one size.")
        return [vectors.get(text) for text in texts], fingerprint

    async def fingerprint(self) -> bytes:
        """What the model makes of a fixed text. A name would miss a model swapped behind it."""
        if self._fingerprint is None:
            method = self._source.probe or self._source.documents
            (self._probe,) = await self._vectors(method, [_PROBE])
            self._fingerprint = await offload(partial(_signs, self._probe))
        return self._fingerprint

    async def _is_symmetric(self) -> bool:
        """Whether a text gets the same vector as a query and as a document, as with most models."""
        if self._symmetric is None and (query := self._source.query):
            await self.fingerprint()
            (asked,) = await self._vectors(query, [_PROBE])
            (stated,) = (
                await self._vectors(self._source.documents, [_PROBE])
                if self._source.probe
                else [self._probe]
            )
            self._symmetric = _likeness(asked, stated) > _SAME
        return bool(self._symmetric)

    async def _vectors_in_parts(self, method: Method, texts: list[str]) -> dict[str, bytes]:
        """A batch that is refused is asked for in halves, and a single text by its first half."""
        try:
            return dict(zip(texts, await self._vectors(method, texts), strict=True))
        except (TimeoutError, ConfigError):
            raise
        except Exception as error:
            refusal = type(error).__name__  # Its message may quote the text.
        await self._vectors(method, [_PROBE])  # Raises if the embedder refuses everything.
        if middle := len(texts) // 2:
            first = await self._vectors_in_parts(method, texts[:middle])
            return first | await self._vectors_in_parts(method, texts[middle:])
        (text,) = texts
        if len(text) <= _SHORT:
            log.warning("embedder_refused_a_text", error=refusal, retry="agent-memory reindex")
            return {}
        start = await self._vectors_in_parts(method, [text[: len(text) // 2]])
        return {text: next(iter(start.values()))} if start else {}

    async def _vectors(self, method: Method, texts: list[str]) -> list[bytes]:
        seconds = self._timeout * max(len(texts) / _TEXTS_PER_TIMEOUT, 1)
        rows = await self._calls.call(method, texts, None if self._source.local else seconds)
        return await offload(partial(_unit_vectors, rows, len(texts)))


def _fits(fingerprint: bytes, vector: bytes) -> bool:
    return int.from_bytes(fingerprint[:4]) * 4 == len(vector)


def _likeness(one: bytes, other: bytes) -> float:
    import numpy as np

    return float(np.frombuffer(one, "<f4") @ np.frombuffer(other, "<f4"))


def _unit_vectors(rows: Any, count: int) -> list[bytes]:
    import numpy as np

    matrix = np.asarray(rows, dtype=np.float64)
    if matrix.ndim != 2 or len(matrix) != count or not matrix.size or not np.isfinite(matrix).all():
        raise ValueError("The embedder must return one vector of finite numbers for each text.")
    norms = np.linalg.norm(matrix, axis=1, keepdims=True)
    return [row.tobytes() for row in (matrix / np.where(norms, norms, 1)).astype("<f4")]


def _signs(probe: bytes) -> bytes:
    """The size, and which side of fixed planes the vector is on: rounding flips few of those."""
    import numpy as np

    vector = np.frombuffer(probe, "<f4")
    # RandomState, unlike Generator, promises the same numbers in every release.
    planes = np.random.RandomState(0).standard_normal((_BITS, len(vector)))
    return len(vector).to_bytes(4) + np.packbits(planes @ vector > 0).tobytes()


def same_model(one: bytes | None, other: bytes | None) -> bool:
    """Whether vectors with these fingerprints may be compared."""
    if one is None or other is None or one[:4] != other[:4]:
        return False
    return (int.from_bytes(one) ^ int.from_bytes(other)).bit_count() <= _NOISE_BITS
