"""The memory that the agent, the authentication and the routes share.

The two factories in `langgraph.json` read the same settings, so they open the same file.
"""

from agent_memory import AgentMemory

memory = AgentMemory()
