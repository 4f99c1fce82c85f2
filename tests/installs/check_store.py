"""Real work for an installed store."""

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from agent_memory_store import user_namespace
from agent_memory_store.agent import ToolCacheMiddleware


async def test_items_are_ranked_updated_and_erased(memory, cli):
    store, namespace = memory.store, user_namespace("alice", "notes")
    store.put(namespace, "drink", {"text": "每天早上喝咖啡"})
    await store.aput(namespace, "sport", {"text": "Goes running"})
    assert [item.key for item in store.search(namespace, query="咖啡")] == ["drink"]
    assert store.update(namespace, "visits", lambda old: {"n": old["n"] + 1}, {"n": 1}) == {"n": 2}
    assert "Goes running" in cli("store", "search", "users", "runs").stdout
    assert memory.erase_user("alice")["store"] == 3


def test_a_cached_tool_runs_once(memory):
    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

    asked = []

    def weather(city: str):
        """The weather in a city."""
        asked.append(city)
        return "Sunny"

    for _ in range(2):
        call = AIMessage("", tool_calls=[{"name": "weather", "args": {"city": "Lyon"}, "id": "1"}])
        cache = ToolCacheMiddleware(memory, tools=["weather"], ttl_minutes=5)
        agent = create_agent(Model(messages=iter([call, "Done"])), [weather], middleware=[cache])
        state = agent.invoke({"messages": "Weather?"}, {"configurable": {"user_id": "alice"}})
        assert state["messages"][-2].content == "Sunny"
    assert asked == ["Lyon"]
