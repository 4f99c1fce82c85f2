"""What is particular to Pydantic AI."""

import pytest
from pydantic import BaseModel
from pydantic_ai import Agent, BinaryContent, ModelRetry

from agent_memory_adapters.pydantic_ai import Memory
from agent_memory_user import UserMemory

RUN = {"user_id": "alice", "conversation_id": "monday"}


class Trip(BaseModel):
    to: str


@pytest.fixture
def agent_with(memory, server):
    def make(model="openai-chat:test", settings=None, **options):
        return Agent(model, capabilities=[Memory(memory, **settings or {})], **options)

    return make


def texts(user):
    return [turn.text for turn in user.session_history("monday", tools=True)]


async def test_a_run_with_no_user_has_no_memory_and_no_tools(memory, server, agent_with, caplog):
    await agent_with().run("I live in Lyon.")
    assert "no_user" in caplog.text
    [request] = server.requests
    assert request["messages"] == [{"role": "user", "content": "I live in Lyon."}]
    assert not request.get("tools")
    assert memory.list_users() == []


async def test_one_agent_keeps_its_users_apart(memory, alice, server, agent_with):
    agent = agent_with()
    await agent.run("I live in Lyon.", **RUN)
    server.replies = [("recall", {"query": "Lyon"})]
    await agent.run("Where do I live?", user_id="bob")
    assert "live in Lyon" not in str(server.requests[1:])


async def test_a_message_keeps_its_image(alice, server, agent_with):
    alice.remember("Is allergic to sesame")
    await agent_with().run(["Can I eat this?", BinaryContent(b"x", media_type="image/png")], **RUN)
    ours, theirs, image = server.requests[0]["messages"][0]["content"]
    assert "sesame" in ours["text"]
    assert (theirs["text"], image["type"]) == ("Can I eat this?", "image_url")
    assert texts(alice) == ["Can I eat this?", "OK."]


async def test_a_structured_output_is_the_reply_and_a_refused_one_is_not(alice, server, agent_with):
    agent = agent_with(output_type=Trip)

    @agent.output_validator
    def not_oslo(trip):
        if trip.to == "Oslo":
            raise ModelRetry("I live in Oslo.")
        return trip

    server.replies = [("final_result", {"to": city}) for city in ("Oslo", "Rome")]
    await agent.run("Where to?", **RUN)
    assert [turn.text for turn in alice.session_history("monday")] == ["Where to?", '{"to":"Rome"}']
    assert alice.list_memories() == []


async def test_claude_goes_on_after_something_was_forgotten(alice, server, agent_with):
    agent, fact = agent_with("anthropic:claude-test"), alice.remember("Is allergic to sesame")
    first = await agent.run("What shall I eat?", **RUN)
    second = await agent.run("And then?", message_history=first.all_messages(), **RUN)
    assert "thinking" in str(server.requests[-1]["messages"])
    alice.forget(fact)
    await agent.run("And to drink?", message_history=second.all_messages(), **RUN)
    assert "sesame" not in str(server.requests[-1])
    assert server.refused == []


async def test_a_memory_can_be_proposed(memory, server, agent_with):
    server.replies = [("remember", {"content": "The office is shut on Friday", "share": True})]
    await agent_with(settings={"shared": ["acme"], "propose": True}).run("Tell all.", **RUN)
    [proposal] = UserMemory(memory, "acme").proposals()
    assert proposal.content == "The office is shut on Friday"
