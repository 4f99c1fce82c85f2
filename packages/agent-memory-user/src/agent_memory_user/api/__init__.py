"""User memory's routes, which `agent_memory.http` serves."""
