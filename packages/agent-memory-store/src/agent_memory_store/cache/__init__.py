"""Cached results of tools and nodes."""
