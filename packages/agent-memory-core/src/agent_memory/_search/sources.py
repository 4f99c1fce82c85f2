"""Every form of the setting `embed`, as the functions that make vectors."""

import inspect
import pkgutil
import runpy
import threading
from collections.abc import Awaitable, Callable
from functools import cache, partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

from .._errors import ConfigError, reason
from .._extras import install_command
from .._logging import get_logger

if TYPE_CHECKING:
    from .local_model import Model

log = get_logger("agent_memory")

LOCAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


class Method(NamedTuple):
    """From a list of texts to their vectors. At least one of the two is there."""

    blocking: Callable[[list[str]], Any] | None
    awaitable: Callable[[list[str]], Awaitable[Any]] | None = None


class Source(NamedTuple):
    documents: Method
    query: Method | None = None
    """For one text, where a model may embed a question in a way of its own."""
    probe: Method | None = None
    """For the fingerprint, where that is not made as a document is."""
    local: bool = False
    """It may have to be downloaded and loaded, so it gets all the time that it needs."""


def source_of(setting: object, find: Callable[[str], object]) -> Source:
    """`find` asks the plugins for a name that the core does not know."""
    if isinstance(setting, str) and setting.partition(":")[0] == "local":
        return _local(setting.partition(":")[2] or LOCAL_MODEL)
    given: Any = _named(setting, find) if isinstance(setting, str) else setting
    if isinstance(given, type) or not (hasattr(given, "embed_documents") or callable(given)):
        raise ConfigError(
            "Invalid setting embed: give a LangChain Embeddings object, a function from texts to "
            f'vectors, "provider:model", "module:attr" or "local", not a {type(given).__name__}.'
        )
    if hasattr(given, "embed_documents"):
        return _embeddings(given)
    is_async = any(map(inspect.iscoroutinefunction, (given, given.__call__)))
    return Source(Method(None, given) if is_async else Method(given))


def _named(name: str, find: Callable[[str], object]) -> object:
    try:
        if ".py:" in name:
            file, _, attribute = name.rpartition(":")
            return runpy.run_path(file, run_name="agent_memory_embedder")[attribute]
        if ":" in name:
            return pkgutil.resolve_name(name)
        problem = f'{name!r} is neither "local" nor "module:attr".'
    except Exception as error:
        problem = f"cannot import {name}. {reason(error)}"
    try:
        found = None if ".py:" in name else find(name)
    except Exception as error:
        raise ConfigError(
            f'Invalid setting embed: {problem} Nor does it work as "provider:model". '
            + reason(error)
        ) from error
    if found is None:
        raise ConfigError(f"Invalid setting embed: {problem} No plugin knows that name either.")
    return found


def _embeddings(model: Any) -> Source:
    documents = Method(model.embed_documents, _own_twin(model, "aembed_documents"))
    if not hasattr(model, "embed_query"):
        return Source(documents)
    twin = _own_twin(model, "aembed_query")

    async def aquery(texts: list[str]) -> list[Any]:
        return [await twin(texts[0])]

    return Source(documents, Method(lambda texts: [model.embed_query(texts[0])], twin and aquery))


def _own_twin(model: object, name: str) -> Any:
    """Not LangChain's stand-in: it borrows the loop's threads, which a hung call would use up."""
    twin = getattr(model, name, None)
    return None if getattr(twin, "__qualname__", "") == f"Embeddings.{name}" else twin


def _local(name: str) -> Source:
    """A model in this process, loaded on first use, since that takes seconds."""
    if not all(map(find_spec, ["onnxruntime", "tokenizers", "huggingface_hub"])):
        raise ConfigError(f'embed="local" needs the extra embed. {install_command("embed")}')
    lock = threading.Lock()

    @cache
    def load() -> "Model":
        from . import local_model

        try:
            return local_model.load(name)
        except Exception as error:
            problem = f"Cannot load the embedding model {name}. {reason(error)}"
            log.error("embedder_not_loaded", problem=problem)
            raise ConfigError(problem) from error

    def embed(prompt_names: list[str], texts: list[str]) -> Any:
        with lock:
            model = load()
        return model.encode(texts, next(filter(None, map(model.prompts.get, prompt_names)), ""))

    # The fingerprint takes no prompt, so that the same model's older vectors stay in use.
    prompts: list[list[str]] = [["document", "passage", "corpus"], ["query"], []]
    documents, query, probe = (Method(partial(embed, each)) for each in prompts)
    return Source(documents, query, probe, local=True)
