"""Runs every memory plugin on PostgreSQL: `AgentMemory("postgresql://…")`."""

from .plugin import PostgresPlugin

__all__ = ["PostgresPlugin"]
