"""Web pages to see what an agent knows, why it said that, and to put it right."""

from .plugin import InspectorPlugin

__all__ = ["InspectorPlugin"]
