"""The built-in engine: one SQLite file."""

from .engine import SqliteEngine, open_file

__all__ = ["SqliteEngine", "open_file"]
