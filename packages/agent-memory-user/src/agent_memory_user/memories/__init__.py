"""Memories: their rows, their versions and their retention."""
