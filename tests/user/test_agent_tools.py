import json

import pytest
from langchain_core.utils.function_calling import convert_to_openai_tool

from agent_memory_user import UserMemory
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel
from tests.support.agents import agent_for, call, config, known


@pytest.fixture(params=["sync", "async"])
def use(request, memory):
    """Has the model call one tool, and gives the tool's message."""

    async def run(tool_call, said="Go on.", user="alice"):
        agent = agent_for(memory, ScriptedModel(replies=[tool_call]))
        arguments = {"messages": said}, {"configurable": {"thread_id": "now"}}
        context = {"user_id": user}
        if request.param == "sync":
            return agent.invoke(*arguments, context=context)["messages"][-2]
        return (await agent.ainvoke(*arguments, context=context))["messages"][-2]

    return run


def test_no_tool_takes_a_user(memory):
    tools = [convert_to_openai_tool(tool)["function"] for tool in MemoryMiddleware(memory).tools]

    assert {tool["name"]: list(tool["parameters"]["properties"]) for tool in tools} == {
        "remember": ["content", "category", "importance", "key"],
        "recall": ["query", "limit", "conversations"],
        "forget": ["memory_id"],
    }
    assert all(tool["description"] for tool in tools)
    assert MemoryMiddleware(memory, tools=False).tools == []


async def test_the_model_remembers_recalls_and_forgets(memory, use):
    saved = json.loads((await use(call("remember", content="我的自行车是绿色的"))).text)

    (found,) = json.loads((await use(call("recall", query="自行车"))).text)
    assert (found["id"], found["content"]) == (saved["id"], "我的自行车是绿色的")

    await use(call("forget", memory_id=found["id"]))
    assert known(memory) == []


async def test_the_model_cannot_reach_another_user(memory, use):
    bobs = UserMemory(memory, "bob").remember("I keep bees")

    assert (await use(call("recall", query="bees", user_id="bob"))).text == "[]"
    assert (await use(call("forget", memory_id=bobs, user_id="bob"))).status == "error"
    await use(call("remember", content="I keep goats", user_id="bob"))

    assert (known(memory), known(memory, "bob")) == (["I keep goats"], ["I keep bees"])


@pytest.mark.parametrize("content", ["I live in Lyon.", "User lives in Lyon", "用户住在里昂"])
async def test_what_the_model_saves_merges_with_what_the_rules_learn(memory, use, content):
    await use(call("remember", content=content), said="Remember that I live in Lyon.")
    assert len(known(memory)) == 1

    UserMemory(memory, "alice").learn_from_interaction("I moved to Oslo.")
    assert known(memory) == ["I live in Oslo"]


async def test_a_request_to_forget_is_not_learned_again(memory, use):
    (entry,) = UserMemory(memory, "alice").learn_from_interaction("I live in Lyon.")
    await use(call("forget", memory_id=entry.id), said="I live in Lyon, but please forget that.")

    assert known(memory) == []


async def test_past_conversations_are_searched_without_their_secrets(memory, use):
    said = "The router is in the attic. Its password is hunter2."
    agent_for(memory, ScriptedModel()).invoke({"messages": said}, config())

    found = (await use(call("recall", query="router", conversations=True))).text

    assert "attic" in found and "hunter2" not in found


@pytest.mark.parametrize(
    "arguments",
    [
        {"content": "My password is hunter2"},
        {"content": "I keep bees", "category": "My password is hunter2"},
        {"content": " "},
        {"content": "x" * 5000},
        {"content": "I keep bees", "importance": 7},
    ],
)
async def test_a_bad_call_is_an_error_for_the_model_and_stores_nothing(memory, use, arguments):
    assert (await use(call("remember", **arguments))).status == "error"
    assert known(memory) == []


async def test_with_no_user_the_tools_say_so(use):
    assert "no user" in (await use(call("remember", content="I keep bees"), user=None)).text
