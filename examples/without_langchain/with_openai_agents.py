"""Two conversations with the OpenAI Agents SDK. The second knows what was said in the first."""

from agents import Agent

from agent_memory import AgentMemory
from agent_memory_adapters.openai_agents import MemoryRunner
from agent_memory_user import UserMemory

agent = Agent("Assistant", model="gpt-4o-mini")

with AgentMemory("data/agent_memory.db") as memory:
    alice = UserMemory(memory, "alice")
    print(MemoryRunner(alice, "monday").run_sync(agent, "I'm allergic to peanuts.").final_output)
    print(MemoryRunner(alice, "friday").run_sync(agent, "What shall I cook?").final_output)
