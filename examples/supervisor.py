"""A supervisor and two agents. All three read memory, and only the user is learned from.

The models are scripted, so this needs no key and no network.
"""

import tempfile
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import tool

from agent_memory import AgentMemory
from agent_memory_user import UserMemory
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel


def as_tool(name, description, model, memory):
    agent = create_agent(model, middleware=[MemoryMiddleware(memory)], name=name)

    @tool(name, description=description)
    def delegate(task: str) -> str:
        # The run's user and thread reach the agent by themselves.
        return agent.invoke({"messages": task})["messages"][-1].text

    return delegate


def hand_over(name, task):
    return AIMessage("", tool_calls=[{"name": name, "args": {"task": task}, "id": name}])


def main(memory):
    flights = ScriptedModel(replies=["The 9:40 from Lyon."])
    meals = ScriptedModel(replies=["A meal with no peanuts is ordered."])
    script = [
        hand_over("flights", "Find a flight to Oslo. Keep it under 20 words."),
        hand_over("meals", "Order a meal. Remember that this customer is in a hurry."),
        "You fly at 9:40, with a safe meal.",
    ]
    supervisor = create_agent(
        ScriptedModel(replies=script),
        tools=[
            as_tool("flights", "Find a flight.", flights, memory),
            as_tool("meals", "Order a meal for a flight.", meals, memory),
        ],
        middleware=[MemoryMiddleware(memory)],
        checkpointer=memory.checkpointer,
    )
    supervisor.invoke(
        {"messages": "I live in Lyon and I'm allergic to peanuts. Get me to Oslo on Friday."},
        {"configurable": {"thread_id": "trip", "user_id": "alice"}},
    )

    alice = UserMemory(memory, "alice")
    print("flights knew her home:", "Lyon" in flights.memory_sent)
    print("meals knew her allergy:", "peanuts" in meals.memory_sent)
    print("learned:", sorted(entry.content for entry in alice.list_memories()))
    print("recorded:", [turn.speaker for turn in alice.session_history("trip")])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, AgentMemory(Path(folder, "memory.db")) as opened:
        main(opened)
