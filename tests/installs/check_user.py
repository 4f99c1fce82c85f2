"""Real work for installed user memory."""

from langchain.agents import create_agent

from agent_memory_user import UserMemory
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel


def test_an_agent_with_no_saver_or_store_learns_and_recalls(memory, cli):
    model = ScriptedModel()
    agent = create_agent(model, middleware=[MemoryMiddleware(memory)])
    for said in ("I live in Lyon.", "我对花生过敏。", "What shall I cook?"):
        agent.invoke({"messages": said}, {"configurable": {"user_id": "alice"}})
    assert "Lyon" in model.prompts[-1][-1].text
    assert "花生" in UserMemory(memory, "alice").recall("花生")[0].content
    assert "Lyon" in cli("memories", "list", "--user", "alice").stdout
