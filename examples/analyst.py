"""An analyst's agent learns from its own mistake, and a team learns from one correction.

The database and the memory are real. The model is a stand-in that knows nothing but its request:
it repeats a query that it is shown, and otherwise guesses.
"""

import sqlite3
import tempfile
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.tools import tool

from agent_memory import AgentMemory
from agent_memory_user import UserMemory
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel

GUESS = "SELECT SUM(amount) FROM orders"
FOUND = "SELECT SUM(amount) FROM fct_sales"
LESSON = "Revenue is in fct_sales. Always exclude is_test rows."

sales = sqlite3.connect(":memory:", check_same_thread=False)
sales.execute("CREATE TABLE fct_sales (amount, is_test)")
sales.execute("INSERT INTO fct_sales VALUES (100, 0), (250, 0), (9999, 1)")


@tool
def run_sql(sql: str) -> str:
    """Run a query on the sales database."""
    try:
        result = str(sales.execute(sql).fetchone()[0])
    except sqlite3.Error as error:
        result = f"Error: {error}"
    print(f"  {sql} -> {result}")
    return result


def calling(name, **arguments):
    return AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": str(id(arguments))}])


class Analyst(ScriptedModel):
    def _generate(self, messages, *args, **kwargs):
        request, last = repr(messages), messages[-1]
        if last.type == "human" and last.text.endswith("is_test rows"):
            self.replies = [calling("remember", content=LESSON, share=True)]
        elif last.type == "human" or last.name == "remember":
            sql = FOUND if "fct_sales" in request else GUESS
            is_told = "exclude is_test" in request
            self.replies = [calling("run_sql", sql=sql + " WHERE is_test = 0" * is_told)]
        elif last.text.startswith("Error"):
            self.replies = [calling("run_sql", sql=FOUND)]
        else:
            self.replies = [f"It is {last.text}."]
        return super()._generate(messages, *args, **kwargs)


with tempfile.TemporaryDirectory() as folder, AgentMemory(Path(folder) / "agent.db") as memory:
    agent = create_agent(
        Analyst(),
        tools=[run_sql],
        checkpointer=memory.checkpointer,
        middleware=[MemoryMiddleware(memory, shared=["team"], propose=True)],
    )

    def ask(user, thread, text):
        print(f"{user}, in the thread {thread}: {text}")
        config = {"configurable": {"thread_id": thread, "user_id": user}}
        return agent.invoke({"messages": text}, config)["messages"]

    assert ask("ana", "monday", "what was our revenue?")[-1].text == "It is 10349."
    assert ask("ana", "monday", "no, always exclude is_test rows")[-1].text == "It is 350."

    # A new thread needs one query: the question, the call, its result, and the answer.
    again = ask("ana", "tuesday", "total revenue again pls")
    assert (len(again), again[-1].text) == (4, "It is 350.")

    # A colleague gains nothing until a person has accepted the lesson.
    assert "is_test" not in memory.context("team", "revenue")
    team = UserMemory(memory, "team")
    (proposal,) = team.proposals()
    print("accepted for the team:", team.accept(proposal.id).content)
    colleague = ask("ben", "wednesday", "how much did we sell?")
    assert (len(colleague), colleague[-1].text) == (4, "It is 350.")
