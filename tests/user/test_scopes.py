"""Agents of one product, and memory that many users share."""

import pytest

from agent_memory import InvalidInput, estimate_tokens
from agent_memory_user import UserMemory
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel
from tests.support.agents import agent_for, call, config, known, sent_for

ACME = "company:acme"


@pytest.fixture
def views(memory):
    views = {agent: UserMemory(memory, "alice", agent=agent) for agent in (None, "billing", "care")}
    for agent, view in views.items():
        view.remember(f"note by {agent}")
        view.add_turn(f"with {agent}", "user", f"My parcel, said to {agent}")
    return views


def test_an_agent_reads_its_own_and_the_general_and_the_owner_reads_all(views):
    def scopes(view):
        found = view.list_memories(), view.recall("note"), view.search_history("parcel")
        (agents,) = {frozenset(each.agent for each in records) for records in found}
        assert {s.session_id for s in view.sessions()} == {f"with {agent}" for agent in agents}
        return agents

    assert scopes(views["billing"]) == {None, "billing"}
    assert scopes(views[None]) == {None, "billing", "care"}


def test_an_agent_cannot_change_anothers_memory_and_the_owner_can(views):
    theirs = views["care"].recall("care")[0].id

    assert not views["billing"].forget(theirs) and views["billing"].get(theirs) is None
    assert views[None].update(theirs, "mended").agent == "care" and views[None].forget(theirs)


@pytest.mark.parametrize("agent", [None, "billing"])
def test_a_model_sees_general_memory_and_that_of_its_own_agent(memory, views, agent):
    question = "What did I say about my parcel?"
    for sent in (
        sent_for(memory, question, recall="note parcel", agent=agent),
        memory.context("alice", question, 800, agent=agent),
        views[agent].build_full_context(question),
    ):
        assert "by None" in sent and "to None" in sent and "care" not in sent
        assert ("by billing" in sent) == ("to billing" in sent) == bool(agent)


def test_repeats_and_keys_merge_within_one_scope(memory):
    billing, care = (UserMemory(memory, "alice", agent=name) for name in ("billing", "care"))
    first = billing.remember("Plan A", key="plan")

    assert billing.remember("plan a.") == first != care.remember("Plan A", key="plan")
    care.remember("Plan B", key="plan")
    assert known(memory) == ["Plan A", "Plan B"]


def test_words_that_two_scopes_hold_are_shown_once(memory):
    for agent in (None, "billing"):
        UserMemory(memory, "alice", agent=agent).remember("I pay by invoice")
    model = ScriptedModel()
    agent = agent_for(memory, model, agent="billing")
    for said in ("Hi", "How do I pay?"):
        agent.invoke({"messages": said}, config())

    assert repr(model.prompts[-1]).count("invoice") == 1


def test_what_an_agent_learns_stays_in_its_scope(memory):
    model = ScriptedModel(replies=[call("remember", content="I keep bees")])
    said = {"messages": "My name is Kim. I live in Lyon. Keep replies under 20 words."}
    agent_for(memory, model, agent="care").invoke(said, config())

    assert {entry.agent for entry in UserMemory(memory, "alice").list_memories()} == {"care"}
    question = "Where did I say I live?"
    assert sent_for(memory, question, recall="Lyon bees Kim", agent="billing").strip() == "[]"


@pytest.mark.parametrize("agent", ["", " ", 7, "x" * 5000])
def test_a_bad_scope_is_named(memory, agent):
    with pytest.raises(InvalidInput, match="agent"):
        UserMemory(memory, "alice", agent=agent)
    with pytest.raises(InvalidInput, match="agent"):
        MemoryMiddleware(memory, agent=agent)
    with pytest.raises(InvalidInput, match="shared"):
        MemoryMiddleware(memory, shared=[""])


@pytest.fixture
def acme(memory):
    acme = UserMemory(memory, ACME)
    acme.remember("Refunds need a manager's approval")
    acme.add_turn("board", "user", "Refunds are ruining us")
    UserMemory(memory, "company:globex").remember("Refunds are never given")
    return acme


@pytest.mark.parametrize("shared", [[ACME], lambda config: ACME, lambda config: [ACME]])
def test_shared_memories_come_under_their_own_heading_and_nothing_is_written_there(
    memory, acme, shared
):
    before, model = memory.export_user(ACME)["plugins"], ScriptedModel()
    said = {"messages": "I live in Lyon. How do refunds work?"}
    agent_for(memory, model, shared=shared).invoke(said, config())

    assert "manager" in model.memory_sent.partition("Shared memory")[2]
    assert "ruining" not in repr(model.prompts) and "never" not in repr(model.prompts)
    assert memory.export_user(ACME)["plugins"] == before
    assert "manager" not in repr(memory.export_user("alice"))


def test_shared_memory_keeps_to_the_budget_and_leaves_room_for_the_users_own(memory, acme):
    for number in range(60):
        acme.remember(f"Refund rule {number} is about receipts")
    UserMemory(memory, "alice").remember("I want my refunds by cheque")

    sent = sent_for(memory, "How do refunds work?", shared=[ACME], budget_tokens=150)
    assert "cheque" in sent and "Refund" in sent and estimate_tokens(sent) <= 150


def test_a_model_cannot_forget_a_shared_memory(memory, acme):
    (rule,) = acme.list_memories()
    model = ScriptedModel(replies=[call("forget", memory_id=rule.id)])
    agent_for(memory, model, shared=[ACME]).invoke({"messages": "Drop that rule"}, config())

    assert model.prompts[-1][-1].status == "error" and acme.list_memories() == [rule]


@pytest.mark.parametrize("how", ["forget", "erase"])
def test_what_a_company_takes_back_leaves_its_customers_threads(memory, acme, how):
    model = ScriptedModel()
    agent = agent_for(memory, model, shared=[ACME])
    agent.invoke({"messages": "How do refunds work?"}, config())
    acme.forget(acme.list_memories()[0].id) if how == "forget" else memory.erase_user(ACME)
    agent.invoke({"messages": "And now?"}, config())

    assert "manager" in repr(model.prompts[0]) and "manager" not in repr(model.prompts[1])
