"""What the agent did, and what a user proposes for their team."""

import pytest
from fastapi.testclient import TestClient
from langchain_core.tools import ToolException, tool

from agent_memory import InvalidInput
from agent_memory.http import ApiKeys, create_app
from agent_memory_user import UserMemory
from agent_memory_user.demo.scripted import ScriptedModel
from agent_memory_user.messages.calls import LONGEST_ARGUMENTS, LONGEST_OUTPUT
from tests.support.agents import agent_for, call, config, known, sent_for, transcript
from tests.support.api import bearer

LESSON = "Always leave out rows where is_test is true"


@tool
def query(sql: str) -> str:
    """Run SQL."""
    if "orders_v1" in sql:
        raise ToolException("no such table: orders_v1")
    return "I live in Toolville. " * 500


query.handle_tool_error = True


def calls_of(memory, *replies, **settings):
    model = ScriptedModel(replies=list(replies))
    agent = agent_for(memory, model, options={"tools": [query]}, **settings)
    agent.invoke({"messages": "Sum the revenue"}, config())
    turns = UserMemory(memory, "alice").session_history("monday", tools=True)
    return [turn.text for turn in turns if turn.speaker == "tool"]


def test_calls_are_recorded_with_their_errors_but_not_their_results_or_our_own(memory):
    wrong, right = call("query", sql="FROM orders_v1"), call("query", sql="FROM orders\nLIMIT 1")

    assert calls_of(memory, call("recall", query="revenue"), wrong, right) == [
        'query(sql="FROM orders_v1")\n→ failed (untrusted output): no such table: orders_v1',
        'query(sql="FROM orders\nLIMIT 1")',
    ]
    alice = UserMemory(memory, "alice")
    assert transcript(memory) == [("user", "Sum the revenue"), ("assistant", "OK.")]
    assert alice.search_history("orders_v1", tools=True)[0].speaker == "tool"
    assert "tool" not in [turn.speaker for turn in alice.search_history("orders_v1")]
    sent = sent_for(memory, "revenue again please")
    assert "no such table" in sent and "FROM orders\nLIMIT 1" in sent


def test_a_result_that_is_asked_for_is_cut_marked_and_teaches_nothing(memory):
    (text,) = calls_of(memory, call("query", sql="x " * 9000), record_results=["query"])

    assert "\n→ returned (untrusted output): I live in Toolville." in text and known(memory) == []
    assert LONGEST_ARGUMENTS < len(text) < LONGEST_ARGUMENTS + LONGEST_OUTPUT + 50


def test_a_secret_in_a_call_reaches_no_model(memory):
    calls_of(memory, call("query", sql="COPY revenue TO 'postgres://ann:hunter2xq@db/sales'"))

    assert "hunter2xq" not in sent_for(memory, "copy the revenue", recall="copy revenue")


def test_the_calls_of_a_long_run_do_not_all_wait_for_its_end(memory):
    model = ScriptedModel(replies=[call("query", sql=f"SELECT {number}") for number in range(30)])
    agent = agent_for(memory, model, options={"tools": [query]})
    with pytest.raises(RecursionError):
        agent.invoke({"messages": "Go"}, config() | {"recursion_limit": 31})
    alice = UserMemory(memory, "alice")
    assert len(alice.session_history("monday", tools=True)) == 12

    model.replies = []
    agent.invoke({"messages": "Stop"}, config())
    assert len(alice.session_history("monday", tools=True)) == 18


@pytest.fixture
def team(memory):
    model = ScriptedModel(replies=[call("remember", content=LESSON, share=True)])
    agent = agent_for(memory, model, shared=["team", "company"], propose=True)
    agent.invoke({"messages": "That is wrong."}, config())
    return UserMemory(memory, "team")


def sent_to_bob(memory):
    return sent_for(memory, "Count rows", recall="rows", user="bob", shared=["team"])


def test_a_proposal_reaches_colleagues_only_once_it_is_accepted(memory, team):
    (proposal,) = team.proposals()
    assert (proposal.content, proposal.metadata) == (LESSON, {"proposed_by": "alice"})
    assert known(memory) == [LESSON] and "is_test" not in sent_to_bob(memory)
    assert team.list_memories() == UserMemory(memory, "company").proposals() == []

    accepted = team.accept(proposal.id)
    assert LESSON in sent_to_bob(memory) and team.proposals() == []
    assert "alice" not in repr(memory.export_user("team")) and team.get(accepted.id)
    with pytest.raises(InvalidInput, match="No proposal"):
        team.accept(proposal.id)


@pytest.mark.parametrize(
    "how", ["refuse", "forget", "clear", "erase", "erase thread", "erase team"]
)
def test_a_proposal_that_is_refused_or_withdrawn_waits_no_more(memory, team, how):
    (proposal,), alice = team.proposals(), UserMemory(memory, "alice")
    assert not UserMemory(memory, "bob").forget(proposal.id)
    {
        "refuse": lambda: team.forget(proposal.id),
        "forget": lambda: alice.forget(proposal.id),
        "clear": alice.clear,
        "erase": lambda: memory.erase_user("alice"),
        "erase thread": lambda: memory.erase_thread("monday"),
        "erase team": lambda: memory.erase_user("team"),
    }[how]()

    assert team.proposals() == []
    assert known(memory) == [LESSON] * (how in ("refuse", "erase team"))


def test_an_agent_that_may_not_propose_is_not_offered_to(memory):
    alice = UserMemory(memory, "alice")

    assert '"share"' not in repr(alice.tool_schemas()).replace("'", '"')
    assert alice.call_tool("remember", {"content": LESSON, "share": True}).startswith("Error")


def test_over_http_only_an_admin_decides_on_proposals_or_names_a_shared_id(memory, team):
    keys, client = ApiKeys(memory), TestClient(create_app(memory))
    admin, bob, own = (
        bearer(keys.create(name, admin=name == "root")) for name in ("root", "bob", "team")
    )
    path = "/users/team/proposals"
    asking = {"messages": [{"role": "user", "content": "Count rows"}], "shared": ["team"]}
    assert [client.get(path, headers=key).status_code for key in (bob, own)] == [403, 403]
    assert client.post("/users/bob/sessions/1/prepare", json=asking, headers=bob).status_code == 403

    (proposal,) = client.get(path, headers=admin).json()["results"]
    assert client.post(f"{path}/{proposal['id']}/accept", headers=admin).status_code == 200
    assert client.delete(f"{path}/{proposal['id']}", headers=admin).status_code == 404
    (sent,) = client.post("/users/bob/sessions/1/prepare", json=asking, headers=admin).json()[
        "messages"
    ]
    client.post("/users/bob/sessions/1/reply", json={"message": "Four."}, headers=bob)
    assert LESSON in sent["content"]
    assert transcript(memory, "1", "bob") == [("user", "Count rows"), ("assistant", "Four.")]
