"""A support desk for two companies, with an agent for billing and one for technical help.

Staff approve a refund, a customer deletes a conversation, and one company leaves. A customer's id
begins with their company's. The models are scripted, so this needs no key and no network.
"""

import tempfile
from pathlib import Path

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.types import Command

from agent_memory import AgentMemory, user_id_of
from agent_memory_user import UserMemory
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel

POLICIES = {"acme": "Refunds are possible for 30 days", "globex": "Refunds are given as vouchers"}


@tool
def refund(order: str) -> str:
    """Refund an order."""
    return f"Order {order} is refunded."


def company_of(config):
    return [f"company:{user_id_of(config).partition('/')[0]}"]


class Desk:
    def __init__(self, memory):
        self.model = ScriptedModel()
        self.agents = {
            name: create_agent(
                self.model,
                tools=tools,
                middleware=[
                    HumanInTheLoopMiddleware({"refund": True}),
                    MemoryMiddleware(memory, agent=name, shared=company_of),
                ],
                checkpointer=memory.checkpointer,
            )
            for name, tools in {"billing": [refund], "tech": []}.items()
        }

    def ask(self, agent, customer, thread, text, *script):
        """Returns all that the model was sent."""
        self.model.replies = list(script)
        config = {"configurable": {"thread_id": thread, "user_id": customer}}
        self.agents[agent].invoke({"messages": text}, config)
        return "\n".join(message.text for message in self.model.prompts[-1])

    def approve(self, thread):
        """Check the member of staff first. The run names no user, and stays the customer's."""
        decision = Command(resume={"decisions": [{"type": "approve"}]})
        state = self.agents["billing"].invoke(decision, {"configurable": {"thread_id": thread}})
        return state["messages"][-1].text


def main(memory):
    for company, policy in POLICIES.items():
        UserMemory(memory, f"company:{company}").remember(policy)
    desk, alice = Desk(memory), UserMemory(memory, "acme/alice")

    sent = desk.ask("billing", "globex/bob", "ticket-1", "Can I get a refund?")
    print("Bob's agent knows these policies:", [c for c, text in POLICIES.items() if text in sent])

    wanted = AIMessage("", tool_calls=[{"name": "refund", "args": {"order": "7"}, "id": "1"}])
    request = "I live in Lyon. Please refund order 7, the kettle leaks."
    desk.ask("billing", "acme/alice", "ticket-2", request, wanted, "Your refund is on its way.")
    print("After staff approve:", desk.approve("ticket-2"))
    print("  with Acme's policy still in the prompt:", POLICIES["acme"] in desk.model.memory_sent)
    print("  Alice's turns:", [turn.speaker for turn in alice.session_history("ticket-2")])

    question = "What did I tell you about my kettle?"
    for agent, thread in (("billing", "ticket-3"), ("tech", "ticket-4")):
        print(f"{agent} recalls it:", "leaks" in desk.ask(agent, "acme/alice", thread, question))

    memory.erase_thread("ticket-2", user_id="acme/alice")
    sent = desk.ask("billing", "acme/alice", "ticket-3", question)
    print("After Alice deletes that conversation, billing recalls it:", "leaks" in sent)
    print("  her memories:", alice.list_memories())

    for user_id in [*memory.list_users("globex/"), "company:globex"]:
        memory.erase_user(user_id)
    print("After Globex leaves:", memory.list_users())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, AgentMemory(Path(folder, "memory.db")) as opened:
        main(opened)
