"""Looking at threads from Python."""

import dataclasses
import json
import operator
import sqlite3
from typing import Annotated, TypedDict

import pytest
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send, interrupt

from agent_memory import InvalidInput
from agent_memory_checkpointer import Page, StoppedThreads, TaskError, ThreadDamaged
from tests.checkpointer.graphs import (
    DeltaState,
    Ticket,
    TranscriptState,
    approval,
    chat,
    dialogue,
    on,
    put,
    say,
    stored,
    text,
)


def pages(fetch, *args, **options):
    found = [fetch(*args, **options)]
    while found[-1].cursor:
        found.append(fetch(*args, cursor=found[-1].cursor, **options))
    return [page.items for page in found]


def add_threads(memory, count):
    """Every second one is Alice's, and each three were written at the same time."""
    rows = [(f"线程 {n}", ["alice", "bob"][n % 2], n // 3 / 7) for n in range(count)]
    sql = "INSERT INTO checkpoint_threads VALUES (?, ?, 0, ?, 1, 0, NULL, NULL, 0, '', 0, 1)"
    memory.db.write(lambda tx: tx.executemany(sql, rows))


@pytest.mark.parametrize("user", [None, "alice"])
def test_pages_of_threads_give_each_once_and_the_last_written_first(memory, saver, user):
    add_threads(memory, 20)
    found = pages(saver.thread_page, user, limit=5)

    assert [len(page) for page in found] == [5] * (2 if user else 4)
    assert [thread for page in found for thread in page] == saver.list_threads(user)
    assert saver.thread_page("nobody") == Page((), None)


@pytest.mark.clear_only
@pytest.mark.parametrize("user", [None, "alice"])
def test_a_page_of_threads_costs_no_more_among_many(open_memory, new_db_url, monkeypatch, user):
    def connect(*args, **options):
        connection = real_connect(*args, **options)
        connection.set_progress_handler(lambda: steps.append(None), 1)
        return connection

    def cost(count):
        memory = open_memory(new_db_url())
        add_threads(memory, count)
        middle = memory.checkpointer.thread_page(user, limit=count // 4).cursor
        steps.clear()
        for cursor in (None, middle):
            assert len(memory.checkpointer.thread_page(user, limit=3, cursor=cursor).items) == 3
        return len(steps)

    steps, real_connect = [], sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", connect)
    assert 0 < cost(2000) < 1.5 * cost(20)


async def test_pages_of_checkpoints_follow_the_history(saver):
    graph = approval(saver)
    say(graph, on("t", "alice"), "Pay")
    graph.invoke(Command(resume="yes"), on("t", "alice"))
    history = list(graph.get_state_history(on("t")))

    found = [each for page in pages(saver.checkpoint_page, "t", limit=2) for each in page]
    assert [(c.checkpoint_id, c.created_at.isoformat(), c.metadata) for c in found] == [
        (s.config["configurable"]["checkpoint_id"], s.created_at, s.metadata) for s in history
    ]
    assert [c.parent_id for c in found] == [*(c.checkpoint_id for c in found[1:]), None]
    everything = (await saver.acheckpoint_page("t", namespace=None)).items
    assert len(everything) == len(list(saver.list(on("t")))) > len(found)
    for each in everything:
        state = await saver.athread_state("t", each.checkpoint_id, namespace=each.namespace)
        assert (state.checkpoint, state.checkpoint_count) == (each, len(everything))


class Order(TypedDict, total=False):
    ticket: Ticket
    answers: Annotated[list, operator.add]


SERDES = {
    "default": None,
    "encrypted": EncryptedSerializer.from_pycryptodome_aes(key=b"k" * 16),
    "pickle": JsonPlusSerializer(pickle_fallback=True),
}


@pytest.mark.parametrize("compact", [True, False], ids=["compact", "stock"])
@pytest.mark.parametrize("serde", SERDES.values(), ids=SERDES)
def test_the_state_says_what_langgraph_waits_for(open_memory, serde, compact):
    def ask(question):
        return {"answers": [interrupt({"question": question, "details": text(0)})]}

    builder = StateGraph(Order).add_node(ask).add_node("other", lambda _: {})
    builder.add_node("joined", lambda _: {}).add_node("late", lambda _: {}, defer=True)
    builder.add_conditional_edges(START, lambda _: [Send("ask", "退款?"), Send("ask", "Ship?")])
    builder.add_edge(START, "other").add_edge(["ask", "other"], "joined")
    builder.add_edge(["joined", "other"], "late")
    saver = open_memory(serde=serde, compact=compact).checkpointer
    graph = builder.compile(saver, interrupt_before=["joined", "late"])

    def look():
        ours, theirs = saver.thread_state("t"), graph.get_state(on("t"))
        assert [(i.id, i.value) for i in ours.interrupts] == [
            (i.id, i.value) for i in theirs.interrupts
        ]
        assert sorted(ours.next) == sorted(task.name for task in theirs.tasks)
        return ours

    graph.invoke({"ticket": Ticket("Lost", {1})}, on("t", "alice"))
    assert look().values["ticket"] == {"title": "Lost", "seen": [1]}
    for left in (2, 1):
        waiting = look().interrupts
        assert len(waiting) == left
        graph.invoke(Command(resume={waiting[0].id: "yes"}), on("t"))
    for due in (("joined",), ("late",), ()):
        assert (look().next, look().interrupts) == (due, ())
        graph.invoke(None, on("t"))
    json.dumps(dataclasses.asdict(look())["values"])


def test_threads_are_stopped_until_they_go_on(saver):
    def charge(state):
        if not state.get("answers"):
            raise ValueError("Declined")

    paying = StateGraph(Order).add_node(charge).add_edge(START, "charge").compile(saver)
    with pytest.raises(ValueError):
        paying.invoke({"answers": []}, on("failed", "bob"))
    say(approval(saver), on("waiting", "alice"), "Pay")
    say(chat(saver), on("done", "alice"), "Hi")

    assert saver.stopped_threads() == StoppedThreads({"waiting"}, {"failed"})
    assert saver.stopped_threads("alice") == StoppedThreads({"waiting"}, set())
    assert saver.stopped_threads(among=["failed", "done"]) == StoppedThreads(set(), {"failed"})
    assert saver.thread_state("failed").errors == (TaskError("charge", "ValueError('Declined')"),)
    approval(saver).invoke(Command(resume="yes"), on("waiting", "alice"))
    paying.invoke({"answers": ["a new card"]}, on("failed", "bob"))
    assert saver.stopped_threads() == StoppedThreads(set(), set())


def two_steps(saver, second=lambda state: {}, **stops):
    graph = StateGraph(Order).add_sequence([("first", lambda state: {}), ("second", second)])
    return graph.add_edge(START, "first").compile(saver, **stops)


@pytest.mark.parametrize("stop", [{"interrupt_before": ["second"]}, {"interrupt_after": ["first"]}])
def test_a_thread_that_stopped_between_nodes_waits_but_not_while_it_runs(saver, sql, stop):
    meanwhile = []
    graph = two_steps(saver, lambda state: meanwhile.append(saver.stopped_threads()), **stop)
    graph.invoke({"answers": []}, on("t"))
    assert saver.stopped_threads() == StoppedThreads({"t"}, set())
    graph.update_state(on("t"), {"answers": ["edited"]})
    saver.copy_thread("t", "copy")
    assert saver.stopped_threads().waiting == {"t", "copy"}

    graph.invoke(None, on("t") | {"metadata": {"run_id": "resumed"}})
    assert meanwhile == [saver.stopped_threads()] == [StoppedThreads({"copy"}, set())]
    assert sql("SELECT thread_id FROM checkpoint_threads WHERE finished = 1") == [("t",)]
    saver.delete_for_runs(["resumed"])
    assert saver.stopped_threads().waiting == {"t", "copy"}


def test_threads_of_an_older_release_are_read_to_see_whether_they_wait(memory, saver, sql):
    two_steps(saver).invoke({"answers": []}, on("done"))
    for thread_id in ("paused", "damaged"):
        two_steps(saver, interrupt_before=["second"]).invoke({"answers": []}, on(thread_id))
    sql("UPDATE checkpoint_threads SET finished = NULL")
    sql("UPDATE checkpoints SET checkpoint = ? WHERE thread_id = 'damaged'", b"junk")

    assert saver.stopped_threads() == StoppedThreads({"paused"}, set())
    memory.sweep()
    assert saver.stopped_threads() == StoppedThreads({"paused"}, set())
    assert sql("SELECT thread_id FROM checkpoint_threads WHERE finished = 1") == [("done",)]


def test_threads_are_found_by_a_part_of_their_id_or_owner(saver):
    for thread_id, owner in (("a", None), ("b", "Émile"), ("chat-A", "bob"), ("c", "bob")):
        put(saver, on(thread_id, owner), value=1)

    def found(*arguments, **options):
        return [thread.thread_id for thread in saver.find_threads(*arguments, **options)]

    assert (found("a"), found("a", limit=1), found("EMIL")) == (["a", "chat-A"], ["a"], ["b"])
    assert (found("a", "bob"), found("a", among=["b"]), found("%")) == (["chat-A"], [], [])
    assert found(among=["a", "c", *map(str, range(600))]) == ["c", "a"]


def test_a_subgraphs_question_is_the_threads(saver):
    say(approval(saver), on("t"), "Pay")

    assert [each.value for each in saver.thread_state("t").interrupts] == ["Go ahead?"]


def test_transcripts_read_as_lists_and_delta_channels_as_their_updates(saver):
    say(chat(saver, TranscriptState), on("transcript"), "a")
    say(chat(saver, DeltaState), on("delta"), "a")

    messages = saver.thread_state("transcript").values["messages"]
    assert [message["content"] for message in messages] == dialogue("a")
    assert saver.thread_state("transcript").updates_only == ()
    assert saver.thread_state("delta").updates_only == ("messages",)
    updates = saver.thread_state("delta").values["messages"]["updates"]
    assert [message["content"] for (message,) in updates] == dialogue("a")


@pytest.mark.clear_only
def test_looking_changes_nothing_even_beside_the_stock_saver(open_memory, stock, cli):
    memory = open_memory("stock.db")
    say(chat(memory.checkpointer), on("ours", "alice"), text(0))
    say(chat(stock), on("stray", "bob"), "hello")
    before = stored(memory)

    for thread_id, owner in (("ours", "alice"), ("stray", "bob")):
        assert memory.checkpointer.thread_state(thread_id).thread.user_id == owner
        assert len(memory.checkpointer.checkpoint_page(thread_id).items) == 3
        cli("threads", "show", thread_id, db="stock.db")
    listed = json.loads(cli("threads", "list", "--json", db="stock.db").stdout)
    assert [thread["thread_id"] for thread in listed] == ["stray", "ours"]
    assert stored(memory) == before


def test_what_is_not_there_is_none_and_what_is_damaged_is_an_error(saver, sql):
    put(saver, on("t"), value=text(0))
    saver.put_writes(on("early", checkpoint_id="1"), [("value", 1)], "task")

    assert saver.thread_state("absent") is saver.thread_state("t", "absent") is None
    assert saver.checkpoint_page("absent") == Page((), None)
    assert saver.thread_state("early").checkpoint is None
    sql("DELETE FROM checkpoint_parts")
    with pytest.raises(ThreadDamaged, match="'t'"):
        saver.thread_state("t")
    sql("UPDATE checkpoints SET checkpoint = ?", b"junk")
    with pytest.raises(ThreadDamaged, match="'t'"):
        saver.checkpoint_page("t")
    assert len(saver.thread_page().items) == 2


@pytest.mark.parametrize(
    "options",
    [{"limit": 0}, {"limit": 1001}, {"limit": "5"}, *({"cursor": c} for c in ("x", "nan t", 5))],
    ids=str,
)
def test_a_bad_limit_or_cursor_is_named(saver, options):
    with pytest.raises(InvalidInput, match=next(iter(options))):
        saver.thread_page(**options)
