"""The README's first example: an agent remembers its users across threads and processes."""

import json
import subprocess
import sys
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent

from agent_memory_user import UserMemory
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel

SAID = "I live in Lyon and I'm allergic to peanuts."

SECOND_PROCESS = """
import json, sys
from langchain.agents import create_agent
from agent_memory import AgentMemory
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel

memory, model = AgentMemory(sys.argv[1]), ScriptedModel()
agent = create_agent(model, checkpointer=memory.checkpointer, store=memory.store,
                     middleware=[MemoryMiddleware(memory)])
seen = {}
for thread, user in [("monday", "alice"), ("tuesday", "alice"), ("other", "bob")]:
    state = agent.invoke({"messages": "What shall I cook?"},
                         {"configurable": {"thread_id": thread, "user_id": user}})
    seen[thread] = {"prompt": model.memory_sent, "texts": [m.text for m in state["messages"]]}
print(json.dumps(seen))
"""


@dataclass
class Context:
    user_id: str


async def invoke(agent, message, config, **context):
    agent.invoke(message, config, **context)


async def ainvoke(agent, message, config, **context):
    await agent.ainvoke(message, config, **context)


async def stream(agent, message, config, **context):
    list(agent.stream(message, config, stream_mode="messages", **context))


async def astream(agent, message, config, **context):
    [chunk async for chunk in agent.astream(message, config, **context)]


def build(memory, model, **options):
    return create_agent(
        model,
        checkpointer=memory.checkpointer,
        store=memory.store,
        middleware=[MemoryMiddleware(memory)],
        **options,
    )


@pytest.mark.parametrize("run", [invoke, ainvoke, stream, astream])
@pytest.mark.parametrize("named_in", ["config", "dict", "dataclass"])
async def test_a_new_thread_knows_its_user_and_no_other(memory, run, named_in):
    model = ScriptedModel()
    agent = build(memory, model, context_schema=Context if named_in == "dataclass" else None)

    async def say(user, thread, text):
        config = {"configurable": {"thread_id": thread}}
        if named_in == "config":
            await run(
                agent, {"messages": text}, {"configurable": {"thread_id": thread, "user_id": user}}
            )
        else:
            context = Context(user) if named_in == "dataclass" else {"user_id": user}
            await run(agent, {"messages": text}, config, context=context)
        return model.memory_sent, repr(list(agent.get_state_history(config)))

    await say("alice", "monday", SAID)
    prompt, states = await say("alice", "tuesday", "What shall I cook?")
    assert "Lyon" in prompt and "peanuts" in prompt
    assert "What shall I cook?" in states and "Lyon" not in states
    assert (await say("bob", "other", "What shall I cook?"))[0] == ""
    assert [m.content for m in UserMemory(memory, "alice").recall("peanut")] == [
        "I'm allergic to peanuts"
    ]


def test_a_second_process_goes_on_with_the_thread_and_the_memories(memory, db_url):
    config = {"configurable": {"thread_id": "monday", "user_id": "alice"}}
    build(memory, ScriptedModel(replies=["Noted."])).invoke({"messages": SAID}, config)

    command = [sys.executable, "-c", SECOND_PROCESS, db_url]
    seen = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    assert seen["monday"]["texts"] == [SAID, "Noted.", "What shall I cook?", "OK."]
    assert seen["tuesday"]["texts"] == ["What shall I cook?", "OK."]
    assert "Lyon" in seen["tuesday"]["prompt"] and "peanuts" in seen["tuesday"]["prompt"]
    assert seen["other"]["prompt"] == ""


def test_erasing_the_user_takes_the_thread_and_the_memories(memory):
    config = {"configurable": {"thread_id": "monday", "user_id": "alice"}}
    agent = build(memory, ScriptedModel())
    agent.invoke({"messages": SAID}, config)

    memory.erase_user("alice")

    assert UserMemory(memory, "alice").recall("peanut") == []
    assert agent.get_state({"configurable": {"thread_id": "monday"}}).values == {}
