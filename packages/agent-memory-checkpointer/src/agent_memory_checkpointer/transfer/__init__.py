"""Threads on their way in and out."""
