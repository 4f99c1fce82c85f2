"""The settings of search."""

from collections.abc import Callable

from .embedder import Embedder
from .sources import source_of


class SearchOptions:
    """Raises `ConfigError` if `embed` names no embedder. `find_embedder` asks the plugins."""

    def __init__(
        self,
        embed: object = None,
        *,
        batch_size: int = 128,
        timeout: float = 10,
        cache_mb: float = 512,
        find_embedder: Callable[[str], object] = lambda name: None,
    ) -> None:
        self._batch_size, self._timeout, self._find = batch_size, timeout, find_embedder
        self.cache_bytes = int(cache_mb * 2**20)
        self.embedder = self.embedder_for(embed)

    def embedder_for(self, setting: object) -> Embedder | None:
        if setting is None:
            return None
        return Embedder(source_of(setting, self._find), self._batch_size, self._timeout)
