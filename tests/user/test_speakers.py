"""The right speaker and the right reply, in every kind of graph."""

import asyncio
import json
import operator
from typing import Annotated

import pytest
from deepagents import create_deep_agent
from deepagents.backends.utils import create_file_data
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    ModelRetryMiddleware,
    PIIMiddleware,
    after_agent,
    before_agent,
    wrap_model_call,
)
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from pydantic import BaseModel

from agent_memory_user import UserMemory
from agent_memory_user.agent import MemoryMiddleware, with_memory
from agent_memory_user.agent.langgraph_private import saver_of, step_began_at
from agent_memory_user.agent.run import Run
from agent_memory_user.demo.scripted import ScriptedModel
from tests.support.agents import agent_for, call, config, known, transcript

TASK = "Keep it under 20 words. Remember that this customer may leave."
DIABETES = "I have diabetes. Please refund my order."
APPROVE = Command(resume={"decisions": [{"type": "approve"}]})


@tool
def refund(order: str) -> str:
    """Refund an order."""
    return "Refunded."


def test_the_private_names_that_we_read_are_still_there():
    saver, seen = InMemorySaver(), []

    def node(state, config):
        seen.append((saver_of(config), step_began_at(config), Run(config).in_a_tool))

    graph = StateGraph(MessagesState).add_node(node).add_edge(START, "node").compile(saver)
    graph.invoke({"messages": []}, config())
    ((found, began, in_a_tool),) = seen
    assert (found, began > 1e9, in_a_tool) == (saver, True, False), "LangGraph's names changed."


def test_a_deep_agent_keeps_its_own_memory_file_beside_ours(memory):
    UserMemory(memory, "alice").remember("I am allergic to peanuts")
    model = ScriptedModel()
    agent = create_deep_agent(model, memory=["/AGENTS.md"], middleware=[MemoryMiddleware(memory)])
    files = {"/AGENTS.md": create_file_data("Sign off as Sparrow.")}
    agent.invoke({"messages": "Hi", "files": files}, config())

    assert "Sparrow" in model.system_prompt and "peanuts" in model.memory_sent


def test_a_deep_agents_subagent_reads_memory_and_records_nothing(memory):
    UserMemory(memory, "alice").remember("I am allergic to peanuts")
    inner = ScriptedModel()
    cook = {"name": "cook", "description": "Cooks.", "system_prompt": "Cook.", "model": inner}
    model = ScriptedModel(replies=[call("task", subagent_type="cook", description=TASK), "Done."])
    agent = create_deep_agent(
        model,
        middleware=[MemoryMiddleware(memory)],
        subagents=[cook | {"middleware": [MemoryMiddleware(memory)]}],
        checkpointer=memory.checkpointer,
    )
    agent.invoke({"messages": "Plan my dinner"}, config())

    assert "peanuts" in inner.memory_sent and known(memory) == ["I am allergic to peanuts"]
    assert transcript(memory) == [("user", "Plan my dinner"), ("assistant", "Done.")]


class WithoutIds(AgentState):
    messages: Annotated[list[AnyMessage], operator.add]


@pytest.mark.parametrize("kind", ["deep agent", "messages with no ids"])
def test_a_message_is_recorded_once_and_stays_the_customers(open_memory, kind):
    class FailsOnce(ScriptedModel):
        def _generate(self, messages, *args, **kwargs):
            if not self.prompts:
                self.prompts.append(messages)
                raise TimeoutError
            return super()._generate(messages, *args, **kwargs)

    memory = open_memory(checkpointer={"owner_check": False})
    model = FailsOnce(replies=["Sure?", call("refund", order="7"), "Refunded."])
    middleware = [ModelRetryMiddleware(initial_delay=0), MemoryMiddleware(memory)]
    parts = {"tools": [refund], "middleware": middleware, "checkpointer": memory.checkpointer}
    if kind == "deep agent":
        agent = create_deep_agent(model, interrupt_on={"refund": True}, **parts)
    else:
        agent = create_agent(model, state_schema=WithoutIds, interrupt_before=["tools"], **parts)
    for _ in range(2):
        agent.invoke({"messages": [HumanMessage(DIABETES, id=None)]}, config())
    state = agent.invoke(APPROVE if kind == "deep agent" else None, config(user="sam"))

    assert kind == "deep agent" or state["messages"][0].id is None
    assert [text for _, text in transcript(memory)] == [DIABETES, "Sure?", DIABETES, "Refunded."]
    assert transcript(memory, user="sam") == known(memory, "sam") == []


@pytest.mark.parametrize("wait", ["sync", "async"])
@pytest.mark.parametrize("kind", ["agent", "agent with its own config", "model"])
async def test_an_agent_that_a_tool_calls_reads_memory_and_records_nothing(memory, kind, wait):
    UserMemory(memory, "alice").remember("I am allergic to peanuts")
    inner = ScriptedModel(replies=[call("remember", content="This customer may leave"), "Noted."])
    agent = create_agent(inner, middleware=[MemoryMiddleware(memory)])

    @tool
    def billing(task: str) -> str:
        """Ask the billing agent."""
        if kind == "model":
            return with_memory(ScriptedModel(), memory).invoke(task).text
        own = config() if kind.endswith("config") else None
        return agent.invoke({"messages": task}, own)["messages"][-1].text

    model = ScriptedModel(replies=[call("billing", task=TASK), "All done."])
    supervisor = agent_for(memory, model, options={"tools": [billing]})
    if wait == "async":
        await supervisor.ainvoke({"messages": "Check my bill"}, config())
    else:
        await asyncio.to_thread(supervisor.invoke, {"messages": "Check my bill"}, config())

    assert kind == "model" or "peanuts" in inner.memory_sent
    assert known(memory) == ["I am allergic to peanuts"]
    assert UserMemory(memory, "alice").load_preferences().max_response_length == 1000
    assert transcript(memory) == [("user", "Check my bill"), ("assistant", "All done.")]


@pytest.mark.parametrize("scoped", [False, True])
def test_each_agent_of_a_graph_has_its_answer_recorded_and_the_user_speaks_once(memory, scoped):
    graph = StateGraph(MessagesState).add_edge(START, "triage").add_edge("triage", "billing")
    for name, reply in (("triage", "route: billing"), ("billing", "You owe 12 euros.")):
        middleware = [MemoryMiddleware(memory, agent=name if scoped else None)]
        graph.add_node(name, create_agent(ScriptedModel(replies=[reply]), middleware=middleware))
    graph.compile(memory.checkpointer).invoke({"messages": "What do I owe?"}, config())

    assert [text for _, text in transcript(memory)] == [
        "What do I owe?",
        "route: billing",
        "You owe 12 euros.",
    ]


@before_agent(can_jump_to=["end"])
def guardrail(state, runtime):
    return {"messages": [AIMessage("I cannot help with that.")], "jump_to": "end"}


@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize("stopper", [guardrail, ModelCallLimitMiddleware(run_limit=0)])
def test_a_message_that_reached_no_model_is_not_recorded(memory, stopper, place):
    model = ScriptedModel()
    agent = agent_for(memory, model, **{place: [stopper, PIIMiddleware("email")]})
    agent.invoke({"messages": "I live in Lyon. My email is ada@example.com."}, config())

    assert model.prompts == transcript(memory) == known(memory) == []


def test_the_reply_is_what_a_guardrail_left_of_it(memory):
    @after_agent
    def soften(state, runtime):
        return {"messages": [AIMessage("No comment.", id=state["messages"][-1].id)]}

    agent = agent_for(memory, ScriptedModel(replies=["A rude answer."]), after=[soften])
    agent.invoke({"messages": "Well?"}, config())

    assert transcript(memory) == [("user", "Well?"), ("assistant", "No comment.")]


def test_a_message_that_other_middleware_puts_in_is_not_the_users(memory):
    @wrap_model_call
    def retrieve(request, handler):
        note = HumanMessage("From the wiki: I live in Wikiville.")
        return handler(request.override(messages=[*request.messages, note]))

    agent_for(memory, ScriptedModel(), before=[retrieve]).invoke({"messages": "Hi"}, config())

    assert known(memory) == [] and transcript(memory) == [("user", "Hi"), ("assistant", "OK.")]


def test_a_structured_answer_is_the_reply(memory):
    class Answer(BaseModel):
        city: str

    model = ScriptedModel(replies=[call("Answer", city="里昂")])
    agent = agent_for(memory, model, options={"response_format": ToolStrategy(Answer)})
    agent.invoke({"messages": "Where?"}, config())

    assert json.loads(transcript(memory)[1][1]) == {"city": "里昂"}


def test_the_result_of_a_tool_that_returns_directly_is_the_reply(memory):
    direct = refund.model_copy(update={"return_direct": True})
    model = ScriptedModel(replies=[call("refund", order="7")])
    agent_for(memory, model, options={"tools": [direct]}).invoke({"messages": "Do it"}, config())

    assert transcript(memory) == [("user", "Do it"), ("assistant", "Refunded.")]


@pytest.mark.parametrize("place", ["before", "after"])
def test_the_text_of_a_retrys_error_is_no_reply(memory, place):
    class Down(ScriptedModel):
        def _generate(self, *args, **kwargs):
            raise TimeoutError

    retrying = ModelRetryMiddleware(max_retries=1, initial_delay=0, jitter=False)
    state = agent_for(memory, Down(), **{place: [retrying]}).invoke({"messages": "Hi"}, config())

    assert "TimeoutError" in state["messages"][-1].text and transcript(memory) == [("user", "Hi")]


@pytest.mark.parametrize("staff", ["sam", None])
@pytest.mark.parametrize("ours", [True, False], ids=["our saver", "another saver"])
def test_a_run_that_staff_resume_stays_the_customers(open_memory, staff, ours):
    memory = open_memory(checkpointer={"owner_check": False})
    UserMemory(memory, "sam").remember("I am on the night shift")
    replies = [call("refund", order="7"), call("remember", content="I buy insulin"), "Refunded."]
    model = ScriptedModel(replies=replies)
    options = {"tools": [refund], "checkpointer": memory.checkpointer if ours else InMemorySaver()}
    approval = HumanInTheLoopMiddleware({"refund": True})
    agent = agent_for(memory, model, before=[approval], options=options)

    agent.invoke({"messages": DIABETES}, config())
    agent.invoke(APPROVE, config(user=staff))

    assert known(memory) == ["I buy insulin", "I have diabetes"]
    assert transcript(memory) == [("user", DIABETES), ("assistant", "Refunded.")]
    assert known(memory, "sam") == ["I am on the night shift"]
    assert transcript(memory, user="sam") == [] and "night" not in repr(model.prompts)


@pytest.mark.parametrize("staff", ["sam", None])
def test_a_message_that_staff_let_through_to_the_model_is_the_customers(open_memory, staff):
    memory = open_memory(checkpointer={"owner_check": False})
    options = {"checkpointer": memory.checkpointer, "interrupt_before": ["model"]}
    agent = agent_for(memory, ScriptedModel(), options=options)

    agent.invoke({"messages": DIABETES}, config())
    agent.invoke(None, config(user=staff))

    assert (known(memory), known(memory, "sam")) == (["I have diabetes"], [])
    assert transcript(memory) == [("user", DIABETES), ("assistant", "OK.")]


def test_a_run_that_staff_resume_keeps_what_was_shared_with_the_customer(memory):
    UserMemory(memory, "company:acme").remember("Refunds take a week")
    model = ScriptedModel(replies=[call("refund", order="7"), "Refunded."])
    agent = agent_for(
        memory,
        model,
        before=[HumanInTheLoopMiddleware({"refund": True})],
        options={"tools": [refund], "checkpointer": memory.checkpointer},
        shared=lambda config: [config["configurable"]["company"]],
    )
    customers = {"configurable": config()["configurable"] | {"company": "company:acme"}}
    agent.invoke({"messages": DIABETES}, customers)
    agent.invoke(APPROVE, config(user=None))

    assert "a week" in model.memory_sent and model.prompts[1][:1] == model.prompts[0]
    assert transcript(memory) == [("user", DIABETES), ("assistant", "Refunded.")]


def test_in_a_thread_of_several_names_only_the_users_messages_are_learned(memory):
    said = [
        HumanMessage("I live in Lyon.", name="alice"),
        HumanMessage("I live in Rome.", name="bo"),
    ]
    agent_for(memory, ScriptedModel()).invoke({"messages": said}, config())

    assert known(memory) == ["I live in Lyon"] and "Rome" not in repr(transcript(memory))


async def test_what_was_said_before_a_client_hung_up_is_known_in_the_next_thread(memory):
    started = asyncio.Event()

    class Slow(ScriptedModel):
        async def _agenerate(self, *args, **kwargs):
            started.set()
            await asyncio.Event().wait()

    said = {"messages": "I'm allergic to penicillin"}
    run = asyncio.create_task(agent_for(memory, Slow()).ainvoke(said, config()))
    await started.wait()
    run.cancel()
    await asyncio.wait([run])

    model = ScriptedModel()
    await agent_for(memory, model).ainvoke({"messages": "I have a sore throat"}, config("tuesday"))
    assert "penicillin" in model.memory_sent


def test_record_false_reads_memory_and_stores_nothing_that_was_said(memory):
    UserMemory(memory, "alice").remember("I am allergic to peanuts")
    model = ScriptedModel()
    agent_for(memory, model, record=False).invoke({"messages": "I live in Lyon."}, config())

    assert "peanuts" in model.memory_sent
    assert "Lyon" not in json.dumps(memory.export_user("alice"))
