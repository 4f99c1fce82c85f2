"""The five tools and the resource, with user memory."""

import pytest
from mcp import MCPError

from agent_memory_user import UserMemory
from tests.support.mcp import answer, refusal


@pytest.fixture
def alice(memory):
    return UserMemory(memory, "alice")


async def test_the_annotations_are_honest_and_no_tool_takes_a_user(connect):
    async with connect() as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    hints = {name: tool.annotations for name, tool in tools.items()}
    assert {name for name in hints if hints[name].read_only_hint} == {"context", "recall"}
    assert {name for name in hints if hints[name].destructive_hint} >= {"correct", "forget"}
    arguments = {name for tool in tools.values() for name in tool.input_schema["properties"]}
    assert not arguments & {"caller", "user", "user_id", "agent"}


async def test_a_bad_or_oversized_argument_is_named_and_changes_nothing(connect, alice, memory):
    memory_id = alice.remember("Lives in Lyon")
    before = memory.export_user("alice")
    faults = [
        ("remember", {}, "content"),
        ("remember", {"content": " "}, "content"),
        ("remember", {"content": 5}, "content"),
        ("remember", {"content": "a" * 2_000_000}, "content"),
        ("remember", {"content": "Tea", "user_id": "bob"}, "user_id"),
        ("recall", {"query": "a" * 40_000}, "query"),
        ("forget", {"memory_id": "a" * 5000}, "memory_id"),
        ("correct", {"memory_id": "unknown", "content": "Tea"}, "memory_id"),
        ("correct", {"memory_id": "a" * 5000, "content": "Tea"}, "memory_id"),
        ("correct", {"memory_id": memory_id, "content": ""}, "content"),
        ("correct", {"memory_id": memory_id, "content": "a" * 200_000}, "content"),
        ("context", {"message": "a" * 40_000}, "message"),
        ("context", {"message": "Hello", "budget_tokens": -1}, "budget_tokens"),
    ]
    async with connect() as client:
        for tool, arguments, named in faults:
            told = await refusal(client, tool, **arguments)
            assert named in told and len(told) < 500, (tool, told)
        assert memory.export_user("alice") == before
        assert "Lyon" in str(await answer(client, "recall", query="Lyon"))


@pytest.mark.parametrize("secret", ["My password is tulip77", "我的密码是 tulip77"])
async def test_a_secret_is_neither_remembered_nor_slipped_in_as_a_correction(
    connect, alice, memory, secret
):
    memory_id = alice.remember("Lives in Lyon")
    async with connect() as client:
        assert "tulip" not in await refusal(client, "remember", content=secret)
        assert "tulip" not in await refusal(client, "correct", memory_id=memory_id, content=secret)
    assert "tulip" not in str(memory.export_user("alice"))


async def test_a_correction_keeps_the_id_the_other_fields_and_the_old_wording(connect, alice):
    memory_id = alice.remember("Lives in Lyon", "home", 0.9, tags=["moved"])
    async with connect() as client:
        await answer(client, "correct", memory_id=memory_id, content="Lives in Oslo")
    entry = alice.get(memory_id)
    assert (entry.category, entry.importance, entry.tags) == ("home", 0.9, ["moved"])
    assert [each.content for each in alice.versions(memory_id)] == [
        "Lives in Lyon",
        "Lives in Oslo",
    ]


@pytest.mark.parametrize("agent", [None, "chef"])
async def test_a_client_never_reaches_another_agents_or_users_memory(connect, memory, alice, agent):
    alice.remember("Drinks water")
    hidden = []
    for other in (UserMemory(memory, "alice", agent="nurse"), UserMemory(memory, "bob")):
        hidden.append((other, other.remember("Drinks absinthe")))
        other.add_turn("monday", "user", "My favourite drink is absinthe")

    async with connect(query=f"?agent={agent}" if agent else "") as client:
        await answer(client, "remember", content="Drinks tea")
        for seen in (
            await answer(client, "recall", query="drink"),
            await answer(client, "context", message="What do I drink?"),
            await client.read_resource("memory://summary"),
        ):
            assert "water" in str(seen) and "tea" in str(seen) and "absinthe" not in str(seen)
        for other, memory_id in hidden:
            await refusal(client, "correct", memory_id=memory_id, content="Drinks milk")
            await client.call_tool("forget", {"memory_id": memory_id})
            assert other.get(memory_id).content == "Drinks absinthe"
    assert alice.recall("tea")[0].agent == agent


async def test_an_unknown_resource_is_an_error(connect):
    async with connect() as client:
        with pytest.raises(MCPError, match="no such resource"):
            await client.read_resource("memory://summary/bob")
