"""Real work for the three kinds of memory, installed together."""

from importlib import resources

import pytest
from langchain.agents import create_agent

from agent_memory_store import user_namespace
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel
from tests.support.programs import occurrences


@pytest.mark.parametrize("plugin", ["checkpointer", "store", "user"])
def test_each_package_is_typed(plugin):
    assert (resources.files(f"agent_memory_{plugin}") / "py.typed").is_file()


def test_an_agent_remembers_across_threads_until_its_user_is_erased(memory, db_url):
    model, middleware = ScriptedModel(), [MemoryMiddleware(memory)]
    agent = create_agent(
        model, checkpointer=memory.checkpointer, store=memory.store, middleware=middleware
    )
    for thread, said in [("monday", "I'm allergic to peanuts."), ("tuesday", "What shall I cook?")]:
        agent.invoke({"messages": said}, {"configurable": {"thread_id": thread, "user_id": "ann"}})
    memory.store.put(user_namespace("ann"), "shopping", {"avoid": "peanuts"})
    assert "peanuts" in model.memory_sent
    assert occurrences(db_url, "peanut")["peanut"] > 0
    counts = memory.erase_user("ann")
    assert all(counts[name] for name in ("checkpointer", "store", "user_memory"))
    assert occurrences(db_url, "peanut") == {"peanut": 0}
