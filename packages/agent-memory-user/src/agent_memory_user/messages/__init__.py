"""The forms in which other libraries hold chat messages."""
