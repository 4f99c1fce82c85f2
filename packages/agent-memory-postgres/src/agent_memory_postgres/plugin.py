"""The plugin: one hook, which loads psycopg only for a URL that needs it."""

import re

from agent_memory import MemoryPlugin, hookimpl
from agent_memory.engine import Engine

_SCHEME = re.compile(r"\s*postgres(ql)?(\+\w+)?://", re.IGNORECASE)


class PostgresPlugin(MemoryPlugin):
    """Opens `postgresql://` URLs. It has no tables and no service of its own."""

    name = "postgres"
    version = "0.1.0"
    description = "Keeps every plugin's data on a PostgreSQL server"

    @hookimpl
    def memory_engine(self, url: str) -> Engine | None:
        if not _SCHEME.match(url):
            return None
        from .engine import PostgresEngine

        return PostgresEngine(url)
