"""Every kind of `embed` setting as one interface, with a fingerprint that tells models apart."""

import asyncio
import inspect
import pkgutil
import threading
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any

from .._errors import ConfigError, reason
from .._extras import install_command
from .._twins import offload

LOCAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_LONGEST_INPUT = 6_000
"""Characters of a text that are embedded: providers refuse more than a few thousand tokens."""

# Changing either makes every stored vector stale.
_PROBE = (
    "On Monday 3 people drank coffee, walked a dog and took the train. 周一有人喝咖啡、坐火车。"
)
_BITS = 128
_NOISE_BITS = 4


class Embedder:
    def __init__(self, source: Any) -> None:
        self._source = source
        self._fingerprint: bytes | None = None

    async def embed(self, texts: Sequence[str], *, query: bool) -> tuple[list[bytes], bytes]:
        """Unit vectors, and the fingerprint of the model that made them."""
        vectors = await self._vectors([text[:_LONGEST_INPUT] for text in texts], query)
        if self._fingerprint and int.from_bytes(self._fingerprint[:4]) * 4 != len(vectors[0]):
            self._fingerprint = None  # The model behind a service has changed.
        fingerprint = await self.fingerprint()
        if int.from_bytes(fingerprint[:4]) * 4 != len(vectors[0]):
            raise ValueError("The embedder must return vectors of one size.")
        return vectors, fingerprint

    async def fingerprint(self) -> bytes:
        """What the model makes of a fixed text. A name would miss a model swapped behind it."""
        if self._fingerprint is None:
            (probe,) = await self._vectors([_PROBE], query=False)
            self._fingerprint = await offload(lambda: _signs(probe))
        return self._fingerprint

    async def _vectors(self, texts: list[str], query: bool) -> list[bytes]:
        source = self._source
        if not hasattr(source, "embed_documents"):
            if inspect.iscoroutinefunction(source):
                rows = await offload(lambda: asyncio.run(source(texts)), twin=lambda: source(texts))
            else:
                rows = await offload(lambda: source(texts))
        elif query:
            rows = [await _method(source, "embed_query", text) for text in texts]
        else:
            rows = await _method(source, "embed_documents", texts)
        return await offload(lambda: _unit_vectors(rows, len(texts)))


async def _method(source: object, name: str, argument: object) -> Any:
    twin = getattr(source, f"a{name}", None)
    return await offload(
        partial(getattr(source, name), argument), twin=twin and partial(twin, argument)
    )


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


def embedder_for(setting: object) -> Embedder | None:
    if setting is None:
        return None
    source = _named(setting) if isinstance(setting, str) else setting
    if isinstance(source, type) or not (hasattr(source, "embed_documents") or callable(source)):
        raise ConfigError(
            "Invalid setting embed: give a LangChain Embeddings object, a function from texts to "
            f'vectors, "module:attr" or "local", not a {type(source).__name__}.'
        )
    return Embedder(source)


def _named(name: str) -> object:
    module, colon, attribute = name.partition(":")
    if module == "local":
        return _local(attribute or LOCAL_MODEL)
    if not colon:
        raise ConfigError(f'Invalid setting embed: {name!r} is neither "local" nor "module:attr".')
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        raise ConfigError(
            f"Invalid setting embed: cannot import {name}. {reason(error)}"
        ) from error


def _local(name: str) -> Callable[[list[str]], Any]:
    """A sentence-transformers model, loaded on first use, since that takes seconds."""
    if find_spec("sentence_transformers") is None:
        raise ConfigError(f'embed="local" needs sentence-transformers. {install_command("embed")}')
    model: Any = None
    lock = threading.Lock()  # Its tokenizer cannot be shared between threads.

    def embed(texts: list[str]) -> Any:
        nonlocal model
        with lock:
            if model is None:
                from sentence_transformers import SentenceTransformer

                model = SentenceTransformer(name)
            return model.encode(texts, show_progress_bar=False)

    return embed
