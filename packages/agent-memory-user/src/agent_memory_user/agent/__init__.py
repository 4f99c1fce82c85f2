"""User memory for LangChain's `create_agent`, and for graphs that are written by hand."""

from ..extras import need_langchain

need_langchain("The middleware")

# ruff: noqa: E402
from .middleware import MemoryMiddleware
from .model import with_memory
from .tools import memory_tools

__all__ = ["MemoryMiddleware", "memory_tools", "with_memory"]
