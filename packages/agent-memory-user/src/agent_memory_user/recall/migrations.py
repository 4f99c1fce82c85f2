"""What recall adds to the tables."""

from agent_memory import Migration

MIGRATIONS: list[Migration] = []
TABLES: tuple[str, ...] = ()
