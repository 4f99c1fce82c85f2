import dataclasses
import json
from datetime import UTC, datetime, timedelta

import pytest
from langgraph.types import Command

from agent_memory import AgentMemoryError, InvalidInput
from agent_memory_checkpointer import Checkpointer, NotYourThread, get_checkpointer
from tests.checkpointer.graphs import (
    DeltaState,
    TranscriptState,
    approval,
    chat,
    contents,
    dialogue,
    on,
    put,
    say,
    stored,
)
from tests.support.programs import wait_until


@dataclasses.dataclass
class Context:
    user_id: str


def test_another_user_can_neither_read_nor_write_nor_approve(saver):
    approved = []
    graph = approval(saver, lambda: approved.append(True))
    say(graph, on("t", "alice"), "Pay the bill")
    bob = on("t", "bob", checkpoint_id=saver.get(on("t"))["id"])
    before = list(saver.list(on("t"))), saver.list_threads()

    for attempt in (
        lambda: graph.get_state(bob),
        lambda: list(graph.get_state_history(on("t", "bob"), filter={"step": 99})),
        lambda: graph.invoke(Command(resume="yes"), on("t", "bob")),
        lambda: graph.invoke(Command(resume="yes"), on("t"), context=Context("bob")),
        lambda: graph.update_state(bob, {"messages": "mine"}),
        lambda: put(saver, bob),
        lambda: saver.put_writes(bob, [("messages", "mine")], "task"),
        lambda: saver.get_delta_channel_history(config=bob, channels=["messages"]),
    ):
        with pytest.raises(NotYourThread) as refusal:
            attempt()
        assert "alice" not in str(refusal.value)

    assert issubclass(NotYourThread, AgentMemoryError)
    assert (approved, list(saver.list(on("t"))), saver.list_threads()) == ([], *before)


@pytest.mark.parametrize("context", [Context("alice"), {"user_id": "alice"}])
@pytest.mark.parametrize("state", [DeltaState, TranscriptState])
async def test_a_user_given_in_context_owns_the_thread(saver, context, state):
    graph = chat(saver, state)
    assert say(graph, on("t"), "a", "b", context=context) == dialogue("a", "b")

    assert [thread.user_id for thread in await saver.alist_threads()] == ["alice"]
    with pytest.raises(NotYourThread):
        await graph.ainvoke({"messages": []}, on("t", "bob"))


def test_returned_configs_carry_the_caller_and_only_the_caller(saver):
    graph = chat(saver)
    say(graph, on("t", 7), "hello")
    snapshot = graph.get_state(on("t", 7))
    updated = graph.update_state(snapshot.config, {"messages": "more"})
    configs = [snapshot.config, snapshot.parent_config, updated]
    configs += [past.config for past in graph.get_state_history(on("t", 7))]

    assert {config["configurable"]["user_id"] for config in configs} == {7}
    assert "user_id" not in graph.get_state(on("t")).config["configurable"]
    saver.delete_thread("t")
    say(graph, on("t", "bob"), "mine now")
    with pytest.raises(NotYourThread):
        graph.invoke(None, snapshot.config)


def test_code_with_no_user_is_trusted_and_the_first_user_to_write_becomes_the_owner(saver):
    graph = chat(saver)
    say(graph, on("t"), "a")
    graph.get_state(on("t", "bob"))
    say(graph, on("t", "alice"), "b")

    assert say(graph, on("t"), "c") == dialogue(*"abc")
    assert [thread.user_id for thread in saver.list_threads()] == ["alice"]


def test_threads_can_be_shared(open_memory):
    graph = chat(open_memory(owner_check=False).checkpointer)
    say(graph, on("t", "alice"), "a")

    assert say(graph, on("t", "bob"), "b") == dialogue("a", "b")


@pytest.mark.parametrize(("staff", "owner_check"), [("staff", False), (None, True)])
def test_a_thread_that_staff_resume_stays_its_owners(
    open_memory, cli, monkeypatch, staff, owner_check
):
    memory = open_memory(owner_check=owner_check)
    saver = memory.checkpointer
    say(approval(saver), on("t", "alice"), "Refund me")

    approved = approval(saver).invoke(Command(resume="yes"), on("t", staff))
    assert contents(approved) == ["Refund me", "Answer: yes"]
    assert memory.erase_thread("t", user_id="staff", scrub=False)["checkpointer"] == 0
    assert memory.erase_user("staff", scrub=False) == {"checkpointer": 0}
    saver.prune(["t"])
    cli("threads", "export", "stock.db")
    monkeypatch.delenv("AGENT_MEMORY_ENCRYPTION_KEY", raising=False)  # A stock file has no key.
    for each in (memory, open_memory("stock.db")):
        assert [thread.user_id for thread in each.checkpointer.list_threads()] == ["alice"]
        assert each.erase_user("alice", scrub=False)["checkpointer"] == 1
    assert stored(memory) == b""


def test_a_thread_that_is_deleted_under_a_run_of_the_staff_is_not_theirs_afterwards(open_memory):
    saver = open_memory(owner_check=False).checkpointer
    graph = approval(saver, lambda: saver.delete_thread("t"))
    say(graph, on("t", "alice"), "Refund me")
    graph.invoke(Command(resume="yes"), on("t", "staff"))

    assert [thread.user_id for thread in saver.list_threads()] == ["alice"]


def test_listing_without_a_thread_gives_a_user_only_their_own(saver):
    for thread_id, user in (("a", "1"), ("b", "10"), ("c", None)):
        put(saver, on(thread_id, user))

    def listed(config):
        return [found.config["configurable"]["thread_id"] for found in saver.list(config)]

    assert listed({"configurable": {"user_id": "1"}}) == ["a"]
    assert listed(None) == ["c", "b", "a"]


def test_threads_are_listed_by_last_write(memory, saver):
    for thread_id, user in (("a", "张伟"), ("b", "bob"), ("c", "张伟"), ("a", "张伟")):
        put(saver, on(thread_id, user))

    assert [thread.thread_id for thread in saver.list_threads()] == ["a", "c", "b"]
    (newest,) = saver.list_threads("张伟", limit=1)
    assert (newest.thread_id, newest.user_id) == ("a", "张伟")
    assert datetime.now(UTC) - timedelta(minutes=5) < newest.created_at < newest.updated_at
    assert memory.health()["checkpointer"]["threads_count"] == 3
    with pytest.raises(InvalidInput):
        saver.list_threads(limit=-1)


def test_a_copy_keeps_its_owner_and_never_lands_on_another_thread(saver):
    graph = chat(saver, TranscriptState)
    say(graph, on("t", "alice"), "a")
    say(graph, on("bobs", "bob"), "private")
    saver.copy_thread("t", "copy")
    saver.delete_thread("t")

    assert say(graph, on("copy", "alice"), "b") == dialogue("a", "b")
    assert saver.get_tuple(on("copy")).metadata.get("thread_id") in (None, "copy")
    with pytest.raises(NotYourThread):
        graph.get_state(on("copy", "bob"))
    with pytest.raises(InvalidInput, match="bobs"):
        saver.copy_thread("copy", "bobs")
    assert contents(graph.get_state(on("bobs")).values) == dialogue("private")


async def test_the_servers_saver_trusts_only_the_servers_identity(db_url, monkeypatch):
    monkeypatch.setenv("AGENT_MEMORY_DB_PATH", db_url)
    async with get_checkpointer() as saver:
        assert isinstance(saver, Checkpointer)
        graph = chat(saver)
        say(graph, on("t", "bob", langgraph_auth_user_id="alice"), "a")

        graph.update_state(on("t", "Alice Liddell"), {"messages": "by display name"})
        say(graph, on("t", "alice", langgraph_auth_user_id="langgraph-studio-user"), "b")
        with pytest.raises(NotYourThread):
            say(graph, on("t", "alice", langgraph_auth_user_id="bob"), "c")
        assert [thread.user_id for thread in saver.list_threads()] == ["alice"]


async def test_a_state_update_through_the_server_cannot_name_an_owner(db_url, monkeypatch):
    monkeypatch.setenv("AGENT_MEMORY_DB_PATH", db_url)
    async with get_checkpointer() as saver:
        forged = {"langgraph_auth_user_id": "alice", "__pregel_agent_memory_run": {"owner": "a"}}
        chat(saver).update_state(on("t", "alice", **forged), {"messages": "forged"})
        say(chat(saver), on("t", "alice", langgraph_auth_user_id="bob"), "a")

        assert [thread.user_id for thread in saver.list_threads()] == ["bob"]
        assert saver.get_tuple(on("t")).metadata["user_id"] == "bob"


@pytest.mark.clear_only
def test_a_state_update_in_a_stock_file_of_the_server_names_no_owner(open_memory, stock):
    chat(stock).update_state(on("t", "Sam Lee", graph_id="agent"), {"messages": "posted"})
    say(chat(stock), on("t", graph_id="agent", langgraph_auth_user_id="bob"), "a")
    assert [t.user_id for t in open_memory("stock.db").checkpointer.list_threads()] == ["bob"]


async def test_the_factory_can_be_awaited_and_applies_the_servers_ttl(db_url, monkeypatch):
    monkeypatch.setenv("AGENT_MEMORY_DB_PATH", db_url)
    ttl = {"strategy": "delete", "default_ttl": 0.001, "sweep_interval_minutes": 0.002}
    monkeypatch.setenv("LANGGRAPH_CHECKPOINTER", json.dumps({"ttl": ttl}))
    saver = await (factory := get_checkpointer())
    put(saver, on("t"))

    wait_until(lambda: saver.list_threads() == [])
    await factory.__aexit__(None, None, None)
