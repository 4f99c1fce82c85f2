"""Until the plugin stops adding these two commands."""

from agent_memory.http.commands import keys, serve

__all__ = ["keys", "serve"]
