"""Moved."""

from .plugins import PLUGIN

__all__ = ["PLUGIN"]
