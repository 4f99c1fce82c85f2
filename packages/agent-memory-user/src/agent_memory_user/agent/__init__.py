"""User memory for LangChain's `create_agent`."""

from .middleware import MemoryMiddleware

__all__ = ["MemoryMiddleware"]
