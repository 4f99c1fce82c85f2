"""Remembers the SQL that answered each user's questions, and offers it for the next ones."""

from .pattern import Pattern
from .plugin import SqlPatternsPlugin
from .service import SqlPatterns

__all__ = ["Pattern", "SqlPatterns", "SqlPatternsPlugin"]
