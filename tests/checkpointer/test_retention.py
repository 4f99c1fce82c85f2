import json
import random
import time
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from agent_memory import ConfigError, InvalidInput
from agent_memory_checkpointer import ThreadDamaged, checks
from tests.checkpointer.graphs import (
    DeltaState,
    TranscriptState,
    approval,
    chat,
    contents,
    copies,
    dialogue,
    on,
    put,
    say,
    stored,
    text,
    workbench,
)

STATES = [MessagesState, DeltaState, TranscriptState]
DAY = 86400


@pytest.fixture
def age(sql):
    def set_back(thread_id, days):
        sql(
            "UPDATE checkpoint_threads SET updated_at = ? WHERE thread_id = ?",
            time.time() - days * DAY,
            thread_id,
        )

    return set_back


def thread_ids(saver):
    return sorted(thread.thread_id for thread in saver.list_threads())


@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize("settings", [{}, {"compact": False}], ids=["compact", "stock"])
def test_pruning_keeps_the_whole_latest_state(open_memory, state, settings):
    memory, said = open_memory(**settings), []
    graph = chat(memory.checkpointer, state)
    for turn in range(6):
        said.append(text(turn))
        assert say(graph, on("t"), said[-1]) == dialogue(*said)
        memory.checkpointer.prune(["t"])

        assert [contents(past.values) for past in graph.get_state_history(on("t"))] == [
            dialogue(*said)
        ]
    assert memory.db.read(lambda tx: list(checks.problems(tx))) == []


def test_a_pruned_delta_channel_can_be_rebuilt_from_get_tuple_alone(saver, sql):
    say(chat(saver, DeltaState), on("t"), *"abcdefghi")
    saver.prune(["t"])
    saver.copy_thread("t", "copy")
    asked = {"config": on("copy"), "channels": ["messages"]}

    walked = BaseCheckpointSaver.get_delta_channel_history(saver, **asked)
    assert walked == saver.get_delta_channel_history(**asked)
    assert len(walked["messages"]["seed"].value) + len(walked["messages"]["writes"]) == 18
    assert sql("SELECT COUNT(*) FROM checkpoints WHERE thread_id = 't'") < [(10,)]


@pytest.mark.parametrize("state", [MessagesState, TranscriptState])
def test_pruning_frees_what_nothing_refers_to(memory, state):
    graph = chat(memory.checkpointer, state)
    say(graph, on("t"), text(0))
    fork = graph.get_state(on("t")).config
    say(graph, on("t"), text(1))
    say(graph, fork, text(2))
    memory.checkpointer.prune(["t"])

    assert [copies(memory, text(n)) for n in range(3)] == [2, 0, 2]
    assert say(graph, on("t"), "x") == dialogue(text(0), text(2), "x")


def test_a_pruned_thread_resumes_inside_its_subgraph(saver):
    graph = approval(saver)
    say(graph, on("t"), "Pay")
    saver.prune(["t"])

    assert contents(graph.invoke(Command(resume="yes"), on("t"))) == ["Pay", "Answer: yes"]


@pytest.mark.parametrize("state", STATES)
def test_rolling_back_the_last_run_restores_the_state_before_it(memory, state):
    graph = chat(memory.checkpointer, state)
    for run in range(3):
        say(graph, on("t", run_id=f"run {run}"), text(run))
    memory.checkpointer.delete_for_runs(["run 2"])

    assert copies(memory, text(2)) == 0
    assert say(graph, on("t", run_id="last"), "x") == dialogue(text(0), text(1), "x")
    memory.checkpointer.delete_for_runs(["run 0", "run 1", "last"])
    assert stored(memory) == b""


@pytest.mark.parametrize("state", STATES)
def test_deleting_an_earlier_run_leaves_later_states_whole(saver, state):
    graph = chat(saver, state)
    for run in "abc":
        say(graph, on("t", run_id=run), run)
    saver.delete_for_runs(["b"])

    assert {past.metadata["run_id"] for past in graph.get_state_history(on("t"))} == {"a", "c"}
    assert contents(graph.get_state(on("t")).values) == dialogue(*"abc")
    saver.delete_for_runs(["c"])
    assert say(graph, on("t"), "d") == dialogue(*"ad")


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.stress) for n in range(1, 30))]
)
def test_deleting_any_runs_changes_no_state_that_stays(open_memory, saver, seed):
    rng, graph = random.Random(seed), workbench(saver)
    for run in range(14):
        past = list(graph.get_state_history(on("t"), limit=5))
        start = rng.choice(past).config["configurable"] if past and rng.random() < 0.2 else {}
        order = {"order": (rng.choice(["say", "say", "rewrite", "send", "subgraph"]), run)}
        config = {"configurable": {"thread_id": "t", **start, "run_id": str(run)}}
        graph.invoke(order, config, durability=rng.choice(["sync", "exit"]))

    def states(graph):
        return {
            (past.metadata["run_id"], past.created_at): past.values
            for past in graph.get_state_history(on("t"))
        }

    expected = states(graph)
    for _ in range(3):
        runs = [str(run) for run in rng.sample(range(14), 3)]
        saver.delete_for_runs(runs)
        expected = {key: values for key, values in expected.items() if key[0] not in runs}
        assert states(workbench(open_memory().checkpointer)) == expected


@pytest.mark.parametrize("durability", ["exit", "async"])
def test_a_delta_channel_in_a_subgraph_survives_pruning(saver, durability):
    outer = StateGraph(MessagesState).add_node("inner", chat(True, DeltaState))
    graph = outer.add_edge(START, "inner").compile(saver)
    for turn in range(1, 5):
        assert say(graph, on("t"), str(turn), durability=durability)[:2] == dialogue("1")
        inner = on("t", checkpoint_ns="inner")
        before = graph.get_state(inner).values
        saver.prune(["t"])

        assert graph.get_state(inner).values == before
        assert contents(before)[-1] == f"You said: {turn}"


def test_a_run_whose_history_was_deleted_under_it_does_not_read_back_shorter(saver):
    def delete(_):
        saver.delete_thread("t")
        return {"messages": [AIMessage("still here")]}

    graph = StateGraph(DeltaState).add_node(delete).add_edge(START, "delete").compile(saver)
    say(graph, on("t"), "hello", durability="sync")

    with pytest.raises(ThreadDamaged, match="'t'"):
        graph.get_state(on("t"))


def test_a_mistaken_call_deletes_nothing(saver):
    put(saver, on("t"))
    for call in (lambda: saver.prune("t"), lambda: saver.prune(["t"], strategy="oldest")):
        with pytest.raises(InvalidInput):
            call()

    assert thread_ids(saver) == ["t"]


def test_threads_expire_by_their_last_write_unless_they_are_held(open_memory, memory, saver, age):
    idle = [f"idle {n}" for n in range(45)]
    for thread_id in [*idle, "recent", "resumed", "held"]:
        put(saver, on(thread_id), value=text(0))
        age(thread_id, 29 if thread_id == "recent" else 31)
    put(saver, on("resumed"))
    assert memory.sweep() == {"checkpointer": 0}

    expiring = open_memory(ttl_days=30)
    with saver.hold("held"):
        assert expiring.sweep(dry_run=True) == expiring.sweep() == {"checkpointer": 45}

    assert thread_ids(saver) == ["held", "recent", "resumed"]
    assert copies(memory, text(0)) == 3


def test_an_expired_thread_can_keep_its_latest_state(open_memory, saver, age, sql):
    for thread_id in ("t", "damaged"):
        say(chat(saver), on(thread_id), "a", "b")
        age(thread_id, 2)
    sql("UPDATE checkpoints SET checkpoint = ? WHERE thread_id = 'damaged'", b"junk")
    memory = open_memory(ttl_days=1, ttl_strategy="keep_latest")

    assert [memory.sweep(), memory.sweep()] == [{"checkpointer": 2}, {"checkpointer": 0}]
    assert [contents(s.values) for s in chat(saver).get_state_history(on("t"))] == [dialogue(*"ab")]


def test_the_servers_ttl_applies_where_no_setting_does(open_memory, monkeypatch):
    ttl = {"strategy": "keep_latest", "default_ttl": 2880, "sweep_interval_minutes": 5}
    monkeypatch.setenv("LANGGRAPH_CHECKPOINTER", json.dumps({"path": "x", "ttl": ttl}))

    def applied(**given):
        settings = open_memory(**given).plugins.get("checkpointer").settings
        return settings.ttl_days, settings.ttl_strategy, settings.sweep_interval

    assert applied() == (2, "keep_latest", 300)
    assert applied(ttl_days=9, sweep_interval=600) == (9, "keep_latest", 600)
    monkeypatch.setenv("LANGGRAPH_CHECKPOINTER", '{"ttl": {"default_ttl": "soon"}}')
    with pytest.raises(ConfigError, match="default_ttl"):
        applied()


@pytest.mark.sqlite_only
def test_the_file_shrinks_after_threads_are_deleted(memory, saver, db_url):
    def size():
        memory.sweep()
        return sum(file.stat().st_size for file in Path(db_url).parent.glob("memory.db*"))

    put(saver, on("t"), messages=[AIMessage(str(n) * 100_000) for n in range(30)])
    full = size()
    saver.delete_thread("t")

    assert size() < full / 10
