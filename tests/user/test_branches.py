"""Memory follows the branch that a thread went on with."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import before_model, wrap_model_call
from langchain_core.messages import HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from agent_memory_user import UserMemory
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel
from tests.support.agents import agent_for, call, config, known, sent_for, transcript

CELERY, SESAME = "I am allergic to celery.", "I am allergic to sesame."


@pytest.fixture
def model():
    return ScriptedModel(replies=[f"Reply {number}." for number in range(1, 9)])


@pytest.fixture(params=["our saver", "another saver"])
def agent(request, memory, model):
    saver = memory.checkpointer if request.param == "our saver" else InMemorySaver()
    return agent_for(memory, model, options={"checkpointer": saver})


def said(memory):
    return [text for _, text in transcript(memory)]


def at(snapshot):
    where = snapshot if isinstance(snapshot, dict) else snapshot.config
    return {"configurable": where["configurable"] | {"user_id": "alice"}}


def step(agent, node, text):
    """The checkpoint before that node, in the run that brought this text."""
    for snapshot in agent.get_state_history(config()):
        given = [task.result for task in snapshot.tasks] if node == START else snapshot.values
        if snapshot.next == (node,) and text in repr(
            given if node == START else given["messages"][-1]
        ):
            return snapshot
    raise LookupError(text)


@pytest.mark.parametrize("before", [[], ["Hello"]], ids=["first message", "later message"])
@pytest.mark.parametrize("how", ["same id", "new input"])
def test_an_edited_message_counts_as_never_said(memory, model, agent, before, how):
    for text in (*before, CELERY, "I love jazz."):
        agent.invoke({"messages": text}, config())
    if how == "same id":
        old = step(agent, "model", "celery")
        edited = HumanMessage(SESAME, id=old.values["messages"][-1].id)
        agent.invoke(None, at(agent.update_state(at(old), {"messages": [edited]}, START)))
    else:
        agent.invoke({"messages": SESAME}, at(step(agent, START, "celery")))

    assert known(memory) == ["I am allergic to sesame"] and "celery" not in repr(model.prompts[-1])
    assert said(memory)[2 * len(before) :] == [SESAME, f"Reply {len(before) + 3}."]
    assert "celery" not in sent_for(memory, "Am I allergic to celery or jazz")


def test_a_message_that_is_edited_where_it_stands_leaves_the_later_ones(memory, agent):
    first = agent.invoke({"messages": CELERY}, config())["messages"][0]
    agent.invoke({"messages": "I love jazz."}, config())
    agent.update_state(config(), {"messages": [HumanMessage(SESAME, id=first.id)]})
    agent.invoke({"messages": "Thanks"}, config())

    assert known(memory) == ["I am allergic to sesame", "I love jazz"]
    assert said(memory)[0] == SESAME and "I love jazz." in said(memory)


def test_a_regenerated_reply_takes_the_place_of_the_first(memory, agent):
    for text in ("I live in Lyon.", "I moved to Oslo."):
        agent.invoke({"messages": text}, config())
    agent.invoke(None, at(step(agent, "model", "Lyon")))

    assert said(memory) == ["I live in Lyon.", "Reply 3."] and known(memory) == ["I live in Lyon"]


def test_a_thread_that_goes_back_to_its_first_branch_has_that_again(memory, agent):
    for text in ("Hello", CELERY):
        agent.invoke({"messages": text}, config())
    first_branch = agent.get_state(config())
    agent.invoke({"messages": SESAME}, at(step(agent, START, "celery")))
    agent.invoke({"messages": "Thanks"}, at(first_branch))

    assert said(memory) == ["Hello", "Reply 1.", CELERY, "Reply 2.", "Thanks", "Reply 4."]
    assert known(memory) == ["I am allergic to celery"]


def test_a_thread_that_goes_on_with_the_first_of_two_replies_has_that(memory, agent):
    agent.invoke({"messages": "Hello"}, config())
    first = agent.get_state(config())
    agent.invoke(None, at(step(agent, "model", "Hello")))
    agent.invoke({"messages": "Thanks"}, at(first))

    assert said(memory) == ["Hello", "Reply 1.", "Thanks", "Reply 3."]


@pytest.mark.parametrize("before", [[], ["Hello"]], ids=["first run", "later run"])
def test_a_run_that_was_rolled_back_counts_as_never_said(memory, model, before):
    agent = agent_for(memory, model, options={"checkpointer": memory.checkpointer})
    for text in (*before, CELERY):
        agent.invoke({"messages": text}, config() | {"metadata": {"run_id": text}})
    memory.checkpointer.delete_for_runs([CELERY])
    agent.invoke({"messages": SESAME}, config())

    assert known(memory) == ["I am allergic to sesame"] and CELERY not in said(memory)


@wrap_model_call
def first_and_last(request, handler):
    return handler(
        request.override(
            messages=request.messages[:2][: len(request.messages) - 1] + request.messages[-1:]
        )
    )


@before_model
def only_the_last(state, runtime):
    return {"messages": [RemoveMessage(each.id) for each in state["messages"][:-1]]}


@pytest.mark.parametrize("trimming", [first_and_last, only_the_last])
def test_trimming_is_no_edit(memory, model, trimming):
    agent = agent_for(memory, model, before=[trimming])
    for text in ("Hello", CELERY, "I love jazz.", "Thanks"):
        agent.invoke({"messages": text}, config())

    assert len(said(memory)) == 8 and len(known(memory)) == 2


def test_a_saver_that_has_lost_the_thread_takes_nothing_back(memory, model):
    for text in (CELERY, "I love jazz."):
        agent_for(memory, model).invoke({"messages": text}, config())

    assert len(said(memory)) == 4 and len(known(memory)) == 2


def test_agents_that_each_see_a_part_of_the_thread_take_nothing_from_each_other(memory, model):
    agent = create_agent(model, middleware=[MemoryMiddleware(memory)])
    graph = StateGraph(MessagesState)
    for name in "ab":

        def answer(state, name=name):
            own = [*state["messages"][:2][: len(state["messages"]) - 1], state["messages"][-1]]
            return {"messages": agent.invoke({"messages": own})["messages"][-1]}

        graph.add_node(name, answer)
    graph.add_conditional_edges(
        START, lambda state: "b" if CELERY in repr(state["messages"][-1].text) else "a"
    )
    app = graph.compile(memory.checkpointer)
    for text in ("Hello", CELERY, "Thanks"):
        app.invoke({"messages": text}, config())

    assert len(said(memory)) == 6


def test_a_forgotten_turn_is_not_recorded_again_when_its_reply_is_regenerated(memory, agent):
    alice = UserMemory(memory, "alice")
    agent.invoke({"messages": CELERY}, config())
    alice.forget(alice.session_history("monday")[0].id)
    agent.invoke(None, at(step(agent, "model", "celery")))
    agent.invoke({"messages": "Thanks"}, config())

    assert known(memory) == [] and CELERY not in said(memory)


@pytest.mark.parametrize("how", ["cleared", "forgotten", "off the record"])
def test_an_edit_is_noticed_where_no_earlier_message_is_on_record(memory, agent, how):
    alice, first = UserMemory(memory, "alice"), config()
    first["configurable"]["record_memory"] = how != "off the record"
    agent.invoke({"messages": "Hello"}, first)
    if how == "cleared":
        alice.clear()
    elif how == "forgotten":
        alice.forget(alice.session_history("monday")[0].id)
    for text in (CELERY, "I love jazz."):
        agent.invoke({"messages": text}, config())
    agent.invoke({"messages": SESAME}, at(step(agent, START, "celery")))

    assert known(memory) == ["I am allergic to sesame"] and CELERY not in said(memory)


@pytest.mark.parametrize("edited", ["Hello", "Good day"])
def test_an_edit_of_a_cleared_message_takes_back_what_followed_it(memory, agent, edited):
    for text in ("Hello", "Good day"):
        agent.invoke({"messages": text}, config())
    UserMemory(memory, "alice").clear()
    agent.invoke({"messages": CELERY}, config())
    agent.invoke({"messages": SESAME}, at(step(agent, START, edited)))

    assert known(memory) == ["I am allergic to sesame"]


def test_a_window_that_begins_with_a_forgotten_message_takes_nothing_back(memory):
    alice, history = UserMemory(memory, "alice"), []
    for text in (CELERY, "I love jazz."):
        alice.prepare("monday", history := [*history, {"role": "user", "content": text}])
        alice.record_reply("monday", reply := {"role": "assistant", "content": f"{len(text)}!"})
        history.append(reply)
    alice.forget(alice.session_history("monday")[2].id)
    alice.prepare("monday", [*history[2:], {"role": "user", "content": "Thanks"}])

    assert known(memory) == ["I am allergic to celery"]


class Task(MessagesState):
    question: str


TASK = "I am allergic to shellfish. Find a dentist."


@pytest.mark.parametrize("saver", [False, True])
@pytest.mark.parametrize(
    ("given", "task", "recorded"),
    [
        ({"messages": "I live in Lyon."}, TASK, ["I live in Lyon."]),
        (
            {"question": "I live in Lyon."},
            f"{TASK} They said: I live in Lyon.",
            ["I live in Lyon."],
        ),
        ({"question": "I live in Lyon."}, "I live in Lyon.", ["I live in Lyon."]),
        ({"question": "I live in Lyon."}, TASK, []),
    ],
)
async def test_of_a_task_that_a_node_hands_on_only_what_the_run_was_given_counts(
    memory, saver, given, task, recorded
):
    inner = ScriptedModel(replies=[call("recall", query="x")])
    agent = create_agent(inner, middleware=[MemoryMiddleware(memory)])

    async def work(state):
        await agent.ainvoke({"messages": state["messages"][-1:]})

    graph = StateGraph(Task).add_sequence([("plan", lambda _: {"messages": task}), work])
    app = graph.add_edge(START, "plan").compile(memory.checkpointer if saver else None)
    await app.ainvoke(given, config())

    assert [text for who, text in transcript(memory) if who == "user"] == recorded
    assert known(memory) == [text.rstrip(".") for text in recorded]
