"""LangGraph's node cache, with each user's entries apart."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from langchain_core.runnables import ensure_config
from langgraph.cache.base import BaseCache, FullKey, Namespace

from agent_memory import InvalidInput, blocking, user_id_of

from .. import langgraph_private
from .results import Results

Run = Mapping[str, Any] | None
"""The config of the run whose loop uses the cache, or `None` for any other caller."""


def _given_the_run(method: Callable[..., Any]) -> Any:
    """Bind a method to the config of the run that looks it up.

    LangGraph tells a cache nothing of the run, not even in a context variable, and calls `set`
    later on another thread. But it is always the run's loop that writes `self.cache.get` or
    `self.cache.set`, so the frame that looks the method up is the one place to learn the user.
    """

    def bind(cache: "NodeCache") -> Callable[..., Any]:
        here = inspect.currentframe()
        run = langgraph_private.config_of_run(here.f_back) if here and here.f_back else None
        del here  # A frame that refers to itself waits for the garbage collector.
        return functools.partial(method, cache, run)

    return property(bind, doc=method.__doc__)


class NodeCache(BaseCache[Any]):
    """TTLs are in seconds. Runs with no user share their entries with one another only."""

    def __init__(self, results: Results) -> None:
        super().__init__(serde=results.serde)
        self._results = results

    async def _aget(self, run: Run, keys: Sequence[FullKey]) -> dict[FullKey, Any]:
        return await self._results.aget(_user(run, keys), keys)

    async def _aset(self, run: Run, pairs: Mapping[FullKey, tuple[Any, int | None]]) -> None:
        await self._results.aset(_user(run, pairs), pairs, run)

    async def aclear(self, namespaces: Sequence[Namespace] | None = None) -> None:
        await self._results.aclear(namespaces)

    aget = _given_the_run(_aget)
    aset = _given_the_run(_aset)
    get = _given_the_run(blocking(_aget))
    set = _given_the_run(blocking(_aset))
    clear = blocking(aclear)  # type: ignore[arg-type]


def _user(run: Run, keys: Iterable[FullKey]) -> str | None:
    if run is None and any(labels[:1] == (langgraph_private.NODE_RESULTS,) for labels, _ in keys):
        raise InvalidInput(
            "The node cache cannot tell whose run this is, and will not mix users' results. "
            "Pass store.node_cache() to the graph itself, not wrapped in another cache."
        )
    return user_id_of(ensure_config() if run is None else run)
