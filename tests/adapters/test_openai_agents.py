"""What is particular to the OpenAI Agents SDK."""

from dataclasses import replace

import pytest
from agents import (
    Agent,
    GuardrailFunctionOutput,
    OutputGuardrailTripwireTriggered,
    SQLiteSession,
    output_guardrail,
)

from agent_memory_adapters.openai_agents import MemoryRunner
from agent_memory_user import UserMemory
from tests.adapters.clients import responses_model


@pytest.fixture
def runner(alice):
    return MemoryRunner(alice, "monday")


@pytest.fixture
def agent_with(server):
    return lambda name="helper", **options: Agent(name, model=responses_model(), **options)


def texts(user):
    return [turn.text for turn in user.session_history("monday")]


def test_the_sdks_session_holds_nothing_of_ours(alice, runner, server, agent_with):
    alice.remember("Is allergic to sesame")
    agent, session = agent_with(), SQLiteSession("monday")
    for text in ("What shall I eat?", "And then?"):
        result = runner.run_sync(agent, text, session=session)
    first, second = (request["input"] for request in server.requests)
    assert second[:1] == first and "sesame" in str(first)
    assert "sesame" not in str(result.to_input_list())
    assert texts(alice) == ["What shall I eat?", "OK.", "And then?", "OK."]
    assert agent.tools == []


async def test_memory_follows_a_handoff(alice, runner, server, agent_with):
    alice.remember("Is allergic to sesame")
    server.replies = [("transfer_to_cook", {}), "Soup."]
    await runner.run(agent_with(handoffs=[agent_with("cook")]), "What shall I eat?")
    assert "sesame" in str(server.requests[1]["input"])
    assert texts(alice) == ["What shall I eat?", "Soup."]


async def test_a_task_that_a_model_wrote_is_not_the_users(alice, runner, server, agent_with):
    server.replies = [("poet", {"input": "I live in Oslo."}), "A poem.", "Here it is."]
    await runner.run(agent_with(tools=[agent_with().as_tool("poet", "Writes.")]), "A poem, please.")
    assert texts(alice) == ["A poem, please.", "Here it is."]
    assert alice.list_memories() == []


async def test_the_last_agent_of_one_users_run_serves_another(memory, runner, server, agent_with):
    agent, bob = (await runner.run(agent_with(), "Hello")).last_agent, UserMemory(memory, "bob")
    server.replies = [("remember", {"content": "Owns a kayak"})]
    await MemoryRunner(bob, "friday").run(agent, "Note that.")
    assert (len(bob.list_memories()), runner.user.list_memories()) == (1, [])


async def test_a_reply_that_a_guardrail_refuses_is_not_recorded(alice, runner, agent_with):
    refuse = output_guardrail(lambda *_: GuardrailFunctionOutput(None, tripwire_triggered=True))
    with pytest.raises(OutputGuardrailTripwireTriggered):
        async for _ in runner.run_streamed(
            agent_with(output_guardrails=[refuse]), "Hi"
        ).stream_events():
            pass
    assert texts(alice) == ["Hi"]


async def test_the_applications_own_filter_comes_first(alice, runner, agent_with):
    def masked(call):
        return replace(call.model_data, input=[{"role": "user", "content": "Call ***"}])

    await runner.run(agent_with(), "Call 555", run_config={"call_model_input_filter": masked})
    assert texts(alice) == ["Call ***", "OK."]


async def test_a_conversation_that_the_provider_keeps_is_recorded(
    alice, runner, server, agent_with
):
    alice.remember("Is allergic to sesame")
    agent, last = agent_with(), None
    server.replies = ["One.", ("recall", {"query": "food"}), "Two."]
    for text in ("What shall I eat?", "And then?"):
        result = await runner.run(agent, text, previous_response_id=last)
        last = result.last_response_id
        alice.remember("Is vegetarian")
    assert "vegetarian" in str(server.requests[1]["input"])
    assert "sesame" in str(server.requests[0]["input"])
    assert [item.get("type") for item in server.requests[-1]["input"]] == ["function_call_output"]
    assert texts(alice) == ["What shall I eat?", "One.", "And then?", "Two."]
    assert "user_memory" not in str(result.to_input_list())
