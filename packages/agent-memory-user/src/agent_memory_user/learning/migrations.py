"""What learning adds to the tables."""

from agent_memory import Migration

MIGRATIONS: list[Migration] = []
