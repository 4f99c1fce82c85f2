"""Erasing, exporting and importing a user's threads."""

import copy
import json

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from agent_memory import InvalidInput, UserErased
from agent_memory_checkpointer import NotYourThread
from tests.checkpointer.graphs import (
    DeltaState,
    TranscriptState,
    approval,
    chat,
    contents,
    copies,
    dialogue,
    on,
    say,
    stored,
    text,
)
from tests.support.programs import occurrences


def fill(saver, user):
    say(approval(saver), on(f"{user} pays", user, run_id=f"{user} run"), f"{user} 喝咖啡")
    say(chat(saver, DeltaState), on(f"{user} delta", user), f"{user} likes tea", text(0))
    say(chat(saver, TranscriptState), on(f"{user} transcript", user), f"{user} has a cat", text(0))


def test_erasure_takes_all_of_one_user_and_nothing_of_another(memory, saver):
    for user in ("alice", "bob"):
        fill(saver, user)
    saver.copy_thread("alice delta", "a copy")
    bobs = memory.export_user("bob")
    memory.plugins.disable("checkpointer")

    assert memory.erase_user("alice") == {"checkpointer": 4}
    assert copies(memory, "alice") == 0
    assert memory.export_user("bob") == bobs


@pytest.mark.clear_only
def test_erasure_finds_the_threads_that_the_stock_saver_wrote(open_memory, stock):
    say(chat(stock), on("before", "alice"), "peanuts")
    say(chat(stock), on("bobs", "bob"), "walnuts")
    memory = open_memory("stock.db")
    say(chat(stock), on("after", "spoofed", langgraph_auth_user_id="alice"), "peanuts")

    exported = memory.export_user("alice")["plugins"]["checkpointer"]["threads"]
    assert [thread["thread_id"] for thread in exported] == ["after", "before"]
    assert memory.erase_user("alice") == {"checkpointer": 2}
    found = occurrences("stock.db", "peanuts", "walnuts")
    assert found["peanuts"] == 0 < found["walnuts"]


@pytest.mark.parametrize("user", ["alice", None])
def test_a_run_in_flight_cannot_write_an_erased_user_back(memory, saver, user):
    def erase(_):
        memory.erase_user("alice", scrub=False)
        return {"messages": [AIMessage("too late")]}

    say(chat(saver), on("t", "alice"), "peanuts")
    graph = StateGraph(MessagesState).add_node(erase).add_edge(START, "erase").compile(saver)

    with pytest.raises(UserErased):
        say(graph, on("t", user), "more")
    assert stored(memory) == b""
    assert say(chat(saver), on("t"), "a new start") == dialogue("a new start")


@pytest.mark.parametrize(
    "serde", [None, EncryptedSerializer.from_pycryptodome_aes(key=b"k" * 16)], ids=["clear", "aes"]
)
def test_an_export_imports_equal_and_its_threads_resume(open_memory, new_db_url, serde):
    source, target = open_memory(serde=serde), open_memory(new_db_url(), serde=serde)
    for user in ("alice", "bob"):
        fill(source.checkpointer, user)
    source.checkpointer.prune(["alice delta"])
    as_json = json.dumps(source.export_user("alice"), ensure_ascii=False, allow_nan=False)
    for _ in range(2):
        target.import_user(json.loads(as_json))

    assert target.export_user("alice") == json.loads(as_json)
    assert "bob" not in json.dumps(
        [t["state"] for t in json.loads(as_json)["plugins"]["checkpointer"]["threads"]]
    )
    assert {said in as_json for said in ("喝咖啡", "likes tea", "has a cat")} == {serde is None}
    saver = target.checkpointer
    resumed = approval(saver).invoke(Command(resume="yes"), on("alice pays", "alice"))
    assert contents(resumed) == ["alice 喝咖啡", "Answer: yes"]
    assert len(say(chat(saver, DeltaState), on("alice delta", "alice"), "x")) == 6
    assert len(say(chat(saver, TranscriptState), on("alice transcript", "alice"), "x")) == 6
    saver.delete_for_runs(["alice run"])
    assert not list(saver.list(None, filter={"run_id": "alice run"}))


def test_an_import_never_replaces_a_thread(memory, saver):
    graph = chat(saver)
    say(graph, on("t", "alice"), "a")
    export = memory.export_user("alice")
    say(graph, on("t", "alice"), "b")

    memory.import_user(export)
    with pytest.raises(NotYourThread):
        memory.import_user(export | {"user_id": "mallory"})
    assert contents(graph.get_state(on("t", "alice")).values) == dialogue("a", "b")

    saver.delete_thread("t")
    say(graph, on("t", "alice"), "c")
    with pytest.raises(InvalidInput, match="different thread 't'"):
        memory.import_user(export)
    assert contents(graph.get_state(on("t", "alice")).values) == dialogue("c")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda thread: thread["checkpoint_parts"].pop(),
        lambda thread: thread["checkpoint_parts"][0].update(seq=2**70),
        lambda thread: thread["checkpoints"][0].update(checkpoint="not base64!"),
        lambda thread: thread["checkpoints"][0].update(checkpoint_id=None),
        lambda thread: thread.update(created_at="yesterday"),
        lambda thread: thread.pop("writes"),
    ],
)
def test_a_spoilt_export_is_refused_whole(memory, saver, spoil):
    say(chat(saver), on("t", "alice"), text(0))
    export = copy.deepcopy(memory.export_user("alice"))
    saver.delete_thread("t")
    spoil(export["plugins"]["checkpointer"]["threads"][0])

    with pytest.raises(InvalidInput):
        memory.import_user(export)
    assert stored(memory) == b""
