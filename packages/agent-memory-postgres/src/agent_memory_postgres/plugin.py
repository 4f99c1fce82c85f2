"""The plugin: one hook, which loads psycopg only for a URL that needs it."""

import re

from agent_memory import MemoryPlugin, __version__, hookimpl
from agent_memory.engine import Engine

_SCHEME = re.compile(r"\s*postgres(ql)?(\+\w+)?://", re.IGNORECASE)


class PostgresPlugin(MemoryPlugin):
    """Opens `postgresql://` URLs. It has no tables and no service of its own."""

    name = "postgres"
    version = __version__
    description = "Keeps every plugin's data on a PostgreSQL server"

    @hookimpl
    def memory_engine(self, url: str) -> Engine | None:
        if not _SCHEME.match(url):
            return None
        from .engine import PostgresEngine

        return PostgresEngine(url)
