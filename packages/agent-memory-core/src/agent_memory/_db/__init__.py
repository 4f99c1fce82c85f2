"""The database as plugins see it, its migrations and the core's own tables."""
