"""Two conversations with a Pydantic AI agent. The second knows what was said in the first."""

from pydantic_ai import Agent

from agent_memory import AgentMemory
from agent_memory_adapters.pydantic_ai import Memory

with AgentMemory("data/agent_memory.db") as memory:
    agent = Agent("openai:gpt-4o-mini", capabilities=[Memory(memory)])
    print(agent.run_sync("I'm allergic to peanuts.", user_id="alice").output)
    print(agent.run_sync("What shall I cook?", user_id="alice").output)
